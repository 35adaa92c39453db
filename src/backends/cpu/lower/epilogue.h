#pragma once

#include "backends/cpu/kernels/sink.h"
#include "backends/cpu/lower/lowering.h"
#include "graph/ops/elementwise.h"

namespace snugfit::cpu {

struct FollowingAdd {
  const Node* node;
  TensorId other;
};

// The Add that alone reads `result`, if its other operand is there already. So of the two steps
// that feed an Add the later one takes it in, and no step has to move.
std::optional<FollowingAdd> FindFollowingAdd(const Lowering& lowering, TensorId result);

// Builds a step whose kernel writes through a Sink, fusing into it what follows its node: a bias, a
// residual or partial gradient to add, and then a clamp with its mask or a mask to apply.
class Epilogue {
 public:
  // Which of the step's ports play which part. Small enough for a kernel to keep.
  struct Ports {
    int64_t columns = 0;
    int bias = -1;
    int addend = -1;
    int mask_in = -1;
    int mask_out = -1;
    std::optional<op::Clamp> clamp;
    int64_t mask_row_bytes = 0;

    Sink Bind(const KernelCall& call) const;
  };

  // `inputs` are the kernel's own, and `result` is what it would write without fusion, as rows of
  // `columns`.
  Epilogue(Lowering& lowering, std::vector<Operand> inputs, TensorId result, int64_t columns);

  void AddBias(TensorId bias);
  void AddAddend(TensorId addend);
  // Takes in what it can of the nodes that follow. Masks need vectors that start on whole lanes.
  void FuseFollowers(bool masks_allowed = true);
  // These take in one node, whose first input is the result so far.
  void FuseClamp(const Node& clamp);
  void FuseApplyMask(const Node& apply);
  // For a kernel that keeps the result so far to itself, and runs `layer` on it. The ports start
  // afresh. Returns that of the weights.
  int MoveOn(const Node& layer, std::string_view name, Operand weights);

  TensorId result() const { return result_; }
  const Ports& ports() const { return ports_; }
  void Emit(Task task) &&;

 private:
  void StartPorts(int64_t columns);
  bool FuseAdd();
  int Append(Operand input);
  void Take(const Node& node, std::string_view name);
  Layout MaskLayout() const;

  Lowering& lowering_;
  std::vector<Operand> inputs_;
  TensorId result_;
  std::optional<TensorId> mask_;
  std::string fused_names_;
  Ports ports_;
};

}  // namespace snugfit::cpu
