#include "backends/cpu/lower/epilogue.h"

#include "backends/cpu/kernels/target.h"

namespace snugfit::cpu {

std::optional<FollowingAdd> FindFollowingAdd(const Lowering& lowering, TensorId result) {
  const Node* add = lowering.SoleReader(result);
  const auto* binary = add != nullptr ? add->op.As<op::Binary>() : nullptr;
  if (binary == nullptr || binary->kind != BinaryKind::kAdd) return std::nullopt;
  const TensorId other = add->inputs[add->inputs[0] == result ? 1 : 0];
  if (!lowering.IsAvailable(other)) return std::nullopt;
  return FollowingAdd{add, other};
}

Sink Epilogue::Ports::Bind(const KernelCall& call) const {
  const int64_t stride = call.outputs[0].row_stride;
  Sink sink{.data = call.output(), .stride = stride != 0 ? stride : columns};
  if (bias >= 0) sink.bias = call.input(bias);
  if (addend >= 0) sink.addend = call.input(addend);
  sink.addend_stride = columns;
  if (clamp) sink.clamp = {true, clamp->low, clamp->high};
  if (mask_out >= 0) sink.mask_out = call.output<uint8_t>(mask_out);
  if (mask_in >= 0) sink.mask_in = call.input<uint8_t>(mask_in);
  sink.mask_stride = mask_row_bytes;
  return sink;
}

Epilogue::Epilogue(Lowering& lowering, std::vector<Operand> inputs, TensorId result,
                   int64_t columns)
    : lowering_(lowering), inputs_(std::move(inputs)), result_(result) {
  StartPorts(columns);
}

void Epilogue::StartPorts(int64_t columns) {
  ports_ = {columns};
  ports_.mask_row_bytes =
      Layout{Layout::Kind::kBits, ActiveVectorUnit().lanes, columns}.row_bytes();
}

// Rows of whole vectors leave no gaps, so all such masks share a layout whatever their columns.
Layout Epilogue::MaskLayout() const {
  const int64_t lanes = ActiveVectorUnit().lanes;
  return {Layout::Kind::kBits, lanes, ports_.columns % lanes == 0 ? lanes : ports_.columns};
}

int Epilogue::Append(Operand input) {
  inputs_.push_back(input);
  return static_cast<int>(inputs_.size() - 1);
}

void Epilogue::Take(const Node& node, std::string_view name) {
  result_ = node.outputs[0];
  if (&node == &lowering_.node()) return;
  lowering_.Absorb(node);
  fused_names_.append(" + ").append(name);
}

int Epilogue::MoveOn(const Node& layer, std::string_view name, Operand weights) {
  Take(layer, name);
  StartPorts(lowering_.type(result_).shape.back());
  return Append(weights);
}

void Epilogue::AddBias(TensorId bias) { ports_.bias = Append(lowering_.Read(bias)); }
void Epilogue::AddAddend(TensorId addend) { ports_.addend = Append(lowering_.Read(addend)); }

bool Epilogue::FuseAdd() {
  const std::optional<FollowingAdd> following = FindFollowingAdd(lowering_, result_);
  if (!following) return false;
  const auto [add, other] = *following;
  const TensorType& type = lowering_.type(other);
  if (ports_.addend < 0 && type == lowering_.type(result_)) {
    AddAddend(other);
  } else if (ports_.bias < 0 && type.elements() == ports_.columns && !type.shape.empty() &&
             type.shape.back() == ports_.columns &&
             lowering_.type(add->outputs[0]) == lowering_.type(result_)) {
    AddBias(other);
  } else {
    return false;
  }
  Take(*add, "add");
  return true;
}

void Epilogue::FuseClamp(const Node& clamp) {
  ports_.clamp = *clamp.op.As<op::Clamp>();
  Take(clamp, clamp.op.Name());
  if (const Node* mask = lowering_.FindReader<op::ClampMask>(result_)) {
    lowering_.Absorb(*mask);
    mask_ = mask->outputs[0];
    ports_.mask_out = 1;
  }
}

void Epilogue::FuseApplyMask(const Node& apply) {
  ports_.mask_in = Append(lowering_.Read(apply.inputs[1], MaskLayout()));
  Take(apply, "mask");
}

void Epilogue::FuseFollowers(bool masks_allowed) {
  while (FuseAdd()) {
  }
  const Node* next = lowering_.SoleReader(result_);
  if (next == nullptr) return;
  if (next->op.As<op::Clamp>() != nullptr) {
    if (masks_allowed || lowering_.FindReader<op::ClampMask>(next->outputs[0]) == nullptr) {
      FuseClamp(*next);
    }
  } else if (masks_allowed && next->op.As<op::ApplyMask>() != nullptr &&
             lowering_.LayoutOf(next->inputs[1]) == MaskLayout()) {
    FuseApplyMask(*next);
  }
}

void Epilogue::Emit(Task task) && {
  if (task.name.empty()) task.name = lowering_.node().op.Name();
  task.name += fused_names_;
  task.strided_columns = ports_.columns;
  if (ports_.addend >= 0) task.overwritable.push_back(ports_.addend);
  std::vector<BufferId> outputs = {lowering_.Write(result_)};
  if (mask_) outputs.push_back(lowering_.Write(*mask_, MaskLayout()));
  lowering_.Emit(std::move(task), std::move(inputs_), std::move(outputs));
}

}  // namespace snugfit::cpu
