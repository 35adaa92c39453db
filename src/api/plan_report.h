#pragma once

#include "runtime/plan.h"
#include "snugfit/memory_report.h"

namespace snugfit {

// All of a report that does not concern budgets.
MemoryReport DescribePlan(const Plan& plan);

int CountRecomputedSteps(const Schedule& schedule);

}  // namespace snugfit
