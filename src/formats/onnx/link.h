#pragma once

#include "formats/onnx/model.h"

namespace snugfit::onnx {

// Resolves every name to a variable, and sorts each graph's nodes, which not every tool does.
// Rejects undefined names, names defined twice, cycles, and subgraphs nested too deeply.
void Link(Model& model);

}  // namespace snugfit::onnx
