#pragma once

#include "backends/cpu/lower/lowering.h"

namespace snugfit::cpu {

// One for each family of operators in this folder.
void AddConvRules(LoweringRules& rules);
void AddPoolRules(LoweringRules& rules);
void AddClampRules(LoweringRules& rules);
void AddElementwiseRules(LoweringRules& rules);
void AddMovementRules(LoweringRules& rules);
void AddReduceRules(LoweringRules& rules);
void AddSoftmaxRules(LoweringRules& rules);
void AddNormalizeRules(LoweringRules& rules);
void AddIndexingRules(LoweringRules& rules);
void AddTopKRules(LoweringRules& rules);
void AddMatMulRules(LoweringRules& rules);
void AddAttentionRules(LoweringRules& rules);
void AddQuantizeRules(LoweringRules& rules);
void AddIntegerConvRules(LoweringRules& rules);
void AddIntegerRules(LoweringRules& rules);
void AddUpdateRules(LoweringRules& rules);
void AddCustomRules(LoweringRules& rules);

}  // namespace snugfit::cpu
