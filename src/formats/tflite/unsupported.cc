#include "formats/tflite/unsupported.h"

#include "base/fail.h"
#include "formats/tflite/operators.h"
#include "formats/tflite/quantized.h"
#include "formats/tflite/signatures.h"

namespace snugfit::tflite {
namespace {

// Complex numbers and handles exist only between the few operators that know them.
bool Knows(std::optional<fb::Builtin> code, fb::TensorType type) {
  using enum fb::Builtin;
  if (type == fb::TensorType::COMPLEX64) {
    return code == RFFT2D || code == REAL || code == IMAG || code == COMPLEX_ABS || code == SHAPE ||
           (code && MovesComplex(*code));
  }
  return type == fb::TensorType::RESOURCE &&
         (code == VAR_HANDLE || code == READ_VARIABLE || code == ASSIGN_VARIABLE || code == IF ||
          code == WHILE);
}

// What keeps us from reading a tensor, to follow its name; empty if nothing does.
std::string ObstacleIn(const FlatModel& model, const fb::Tensor& tensor) {
  if (!DTypeOf(tensor) && (!IsPacked(tensor) || model.ContentOf(tensor)->size() == 0)) {
    const std::string_view name = fb::EnumNameTensorType(tensor.type());
    return name.empty() ? Format("has the unknown type {}", static_cast<int>(tensor.type()))
                        : Format("has type {}", name);
  }
  if (tensor.quantization() != nullptr && tensor.quantization()->details_type() != 0) {
    return "has a blockwise or custom quantisation";
  }
  if (model.is_circle()) return tensor.storage() != 0 ? "is compressed" : "";
  const auto& fields = reinterpret_cast<const flatbuffers::Table&>(tensor);
  return fields.CheckField(fb::Tensor::VT_STORAGE) ? "is stored in another file" : "";
}

// For the tensors of the operator `code`, or with none, for the caller's.
std::string ObstacleIn(const FlatModel& model, const Subgraph& subgraph,
                       std::optional<fb::Builtin> code, std::span<const int32_t> inputs,
                       std::span<const int32_t> outputs) {
  for (const std::span tensors : {inputs, outputs}) {
    for (const int index : tensors) {
      if (index == kOmitted || Knows(code, subgraph.tensors[index]->type())) continue;
      const fb::Tensor& tensor = *subgraph.tensors[index];
      if (const std::string obstacle = ObstacleIn(model, tensor); !obstacle.empty()) {
        return Format("tensor '{:.200}' {}, which is not supported", Text(tensor.name()), obstacle);
      }
    }
  }
  return "";
}

std::string ObstacleIn(const FlatModel& model, const Subgraph& subgraph, const fb::Operator& op) {
  if (FindRule(model, op) == nullptr) return "this operator is not supported";
  if (model.is_circle() && subgraph.table->circle_channels_first()) {
    return "its subgraph is marked channels-first, which is not supported";
  }
  return ObstacleIn(model, subgraph, model.CodeOf(op), Items(op.inputs()), Items(op.outputs()));
}

}  // namespace

std::vector<std::string> ListUnsupported(const FlatModel& model) {
  std::vector<std::string> lines;
  int number = 0;
  for (const Subgraph& subgraph : model.subgraphs()) {
    for (const fb::Operator* op : subgraph.operators) {
      if (const std::string obstacle = ObstacleIn(model, subgraph, *op); !obstacle.empty()) {
        lines.push_back(Format("{} (node {}, '{}'): {}", model.NameOf(*op), number,
                               NodeName(subgraph, *op), obstacle));
      }
      ++number;
    }
  }
  if (!lines.empty()) return lines;
  // An input or an output may be one that no operator objects to.
  for (const EntryPoint& entry : ListEntryPoints(model)) {
    const Subgraph& subgraph = model.subgraph(entry.subgraph);
    std::string obstacle =
        ObstacleIn(model, subgraph, std::nullopt, subgraph.inputs(), subgraph.outputs());
    if (!obstacle.empty()) lines.push_back(std::move(obstacle));
  }
  return lines;
}

}  // namespace snugfit::tflite
