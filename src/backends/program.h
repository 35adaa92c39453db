#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/kernel.h"
#include "backends/layout.h"
#include "graph/graph.h"

namespace snugfit {

using BufferId = int;

// Bytes that hold a tensor. Views have no buffer of their own.
struct Buffer {
  TensorId tensor = -1;
  Layout layout;
  int64_t bytes = 0;
  Role role = Role::kActivation;
  TensorKind kind = TensorKind::kComputed;
  bool accumulator = false;  // summed over the micro-batches of a lane
};

struct Operand {
  BufferId buffer = -1;
  int64_t offset = 0;  // in bytes

  bool operator==(const Operand&) const = default;
};

// Where an input of a concatenation could lie inside its output. The kernel skips one that does.
struct Part {
  int input = 0;
  int64_t bytes = 0;
  int64_t offset = 0;      // in bytes
  int64_t row_stride = 0;  // see Port
  int64_t columns = 0;     // of a row, where there are gaps
};

// What a backend makes of one or more nodes: a kernel, and all that planning needs to know of it.
struct Task {
  std::string name;
  Kernel kernel;
  int64_t scratch_bytes = 0;
  int64_t thread_scratch_bytes = 0;
  // Time on one core with the data in its cache, in floating-point operations at the peak rate.
  double work = 0;
  double flops = 0;  // see KernelEvent

  // Inputs whose bytes the first output may take over, should this step be their last reader.
  std::vector<int> overwritable;
  std::vector<int> mutated;  // inputs that the kernel changes
  std::vector<Part> parts;
  int64_t strided_columns = 0;  // the first output may have gaps between rows of this length
  bool can_accumulate = false;  // honours KernelCall::accumulates
  bool joins_lanes = false;     // runs once, after the last micro-batch of every lane
  int remembered = -1;          // op::Remember::index
  bool never_ahead = false;     // runs in place among its readers, even if it reads only constants
  NodeOrigin origin;
};

// A task applied to buffers. Recomputation applies one task again to other buffers.
struct Step {
  // The runtime adds the steps that move data in and out of the arena. Their task has no kernel.
  enum class Kind : uint8_t { kKernel, kLoad, kFeed, kFetch };

  std::shared_ptr<const Task> task;
  std::vector<Operand> inputs;
  std::vector<BufferId> outputs;
  Kind kind = Kind::kKernel;
};

// A lowered graph: steps in an order in which they can run, with no memory assigned yet.
struct Program {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  // By tensor id. Empty for a tensor that is unused, or that fusion has done away with.
  std::vector<std::optional<Operand>> places;
  std::vector<Operand> outputs;  // the graph's, dense
};

}  // namespace snugfit
