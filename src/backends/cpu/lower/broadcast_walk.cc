#include "backends/cpu/lower/broadcast_walk.h"

#include "backends/cpu/lower/strided_copy.h"

namespace snugfit::cpu {
namespace {

constexpr int64_t kJoinedElements = 512;

StridedWalk WalkFor(const Lowering& lowering) {
  std::vector<Shape> strides = {DenseStrides(lowering.output_type().shape)};
  for (const TensorId input : lowering.node().inputs)
    strides.push_back(BroadcastStrides(lowering.type(input).shape));
  return {lowering.output_type().shape, strides};
}

}  // namespace

BroadcastWalk::BroadcastWalk(const Lowering& lowering, const StridedWalk::Offsets& element_bytes)
    : walk_(WalkFor(lowering)),
      element_bytes_(element_bytes),
      inputs_(static_cast<int>(lowering.node().inputs.size())) {}

void BroadcastWalk::ForEachRun(const KernelCall& call, Body body) const {
  walk_.Run(call, [&](const StridedWalk::Block& block) {
    if (JoinsRows(block)) return RunJoined(call, block, body);
    for (int64_t row = 0; row < block.rows; ++row) body(RunAt(call, block, row));
  });
}

BroadcastWalk::Run BroadcastWalk::RunAt(const KernelCall& call, const StridedWalk::Block& block,
                                        int64_t row) const {
  const auto offset = [&](int array) {
    return (block.at[array] + row * walk_.row_steps()[array]) * element_bytes_[array];
  };
  Run run{.y = call.outputs[0].data + offset(0), .count = block.columns};
  for (int input = 0; input < inputs_; ++input) {
    run.x[input] = call.inputs[input].data + offset(input + 1);
    run.steps[input] = walk_.steps()[input + 1];
  }
  return run;
}

bool BroadcastWalk::HasSeams(int input, int64_t columns) const {
  return walk_.row_steps()[input + 1] != walk_.steps()[input + 1] * columns;
}

// An input that is the same for every row is written out only once, which pays for longer rows too.
bool BroadcastWalk::JoinsRows(const StridedWalk::Block& block) const {
  int64_t longest = block.rows * block.columns >= 4 * kJoinedElements ? kJoinedElements / 4 : 15;
  for (int input = 0; input < inputs_; ++input) {
    if (HasSeams(input, block.columns) && walk_.row_steps()[input + 1] != 0) longest = 15;
  }
  return block.rows > 1 && block.columns <= longest;
}

void BroadcastWalk::RunJoined(const KernelCall& call, const StridedWalk::Block& block,
                              Body body) const {
  alignas(64) std::byte written[kInputs][kJoinedElements * sizeof(uint64_t)];
  const int64_t most_rows = kJoinedElements / block.columns;
  for (int64_t row = 0; row < block.rows; row += most_rows) {
    const int64_t rows = std::min(most_rows, block.rows - row);
    Run run = RunAt(call, block, row);
    run.count *= rows;
    for (int input = 0; input < inputs_; ++input) {
      if (!HasSeams(input, block.columns)) continue;
      const Steps from = {walk_.row_steps()[input + 1], run.steps[input]};
      if (row == 0 || from.row != 0) {
        CopyBlock(rows, block.columns, element_bytes_[input + 1], run.x[input], from,
                  written[input], {block.columns, 1});
      }
      run.x[input] = written[input];
      run.steps[input] = 1;
    }
    body(run);
  }
}

}  // namespace snugfit::cpu
