#include "runtime/replay.h"

#include <list>
#include <set>
#include <stdexcept>

#include "base/format.h"

namespace snugfit {
namespace {

// `rows` runs of `width` bytes, `stride` apart.
struct Extent {
  int64_t begin = 0;
  int64_t width = 0;
  int64_t rows = 1;
  int64_t stride = 0;

  int64_t end() const { return begin + (rows - 1) * stride + width; }
  bool operator==(const Extent&) const = default;
};

bool Overlap(const Extent& a, const Extent& b) {
  if (a.begin >= b.end() || b.begin >= a.end() || a.width == 0 || b.width == 0) return false;
  for (int64_t i = 0, j = 0; i < a.rows && j < b.rows;) {
    const int64_t row_a = a.begin + i * a.stride;
    const int64_t row_b = b.begin + j * b.stride;
    if (row_a < row_b + b.width && row_b < row_a + a.width) return true;
    ++(row_a < row_b ? i : j);
  }
  return false;
}

class Replay {
 public:
  explicit Replay(const Plan& plan)
      : plan_(plan), schedule_(plan.schedule), columns_(schedule_.buffers.size()) {
    for (const Step& step : schedule_.steps) {
      if (!step.outputs.empty()) columns_[step.outputs[0]] = step.task->strided_columns;
    }
  }

  void Run() {
    RunPhase(Phase::kSetup);
    for (int repeat = 0; repeat < 2; ++repeat) {
      intact_.remove_if(
          [&](const Held& held) { return held.extent.end() > plan_.persistent_bytes; });
      updated_.clear();
      RunPhase(Phase::kPrologue);
      RunBody();
      RunPhase(Phase::kEpilogue);
    }
  }

 private:
  struct Held {
    BufferId id;
    Extent extent;
    bool in_body;
  };

  void Require(bool holds, std::string_view otherwise) const {
    if (holds) return;
    throw std::runtime_error(Format("step {} ({}), on lane {}, {}", index_,
                                    schedule_.steps[index_].task->name, lane_, otherwise));
  }

  Extent ExtentOf(BufferId id, int lane) const {
    const Buffer& buffer = schedule_.buffers[id];
    const int64_t stride = plan_.storage.homes[id].row_stride;
    if (stride == 0) return {AddressOf(plan_, id, lane), buffer.bytes};
    Require(columns_[id] > 0, "uses a buffer with gaps that its producer cannot leave");
    const int64_t size = SizeOf(plan_.tensors[buffer.tensor].type.dtype);
    const int64_t width = columns_[id] * size;
    return {AddressOf(plan_, id, lane), width, buffer.bytes / width, stride * size};
  }

  bool IsIntact(BufferId id, const Extent& extent) const {
    return std::ranges::any_of(
        intact_, [&](const Held& held) { return held.id == id && held.extent == extent; });
  }

  // Whether an input lies just where its concatenation would copy it to.
  bool IsPlacedPart(const Step& step, int port) const {
    const Operand& input = step.inputs[port];
    return std::ranges::any_of(step.task->parts, [&](const Part& part) {
      return part.input == port && input.offset == 0 &&
             part.bytes == schedule_.buffers[input.buffer].bytes &&
             AddressOf(plan_, input.buffer, lane_) ==
                 AddressOf(plan_, step.outputs[0], lane_) + part.offset &&
             plan_.storage.homes[input.buffer].row_stride == part.row_stride;
    });
  }

  bool IsOverwrittenInPlace(const Step& step, int port) const {
    return std::ranges::count(step.task->overwritable, port) > 0 && step.inputs[port].offset == 0 &&
           ExtentOf(step.inputs[port].buffer, lane_) == ExtentOf(step.outputs[0], lane_);
  }

  // The outputs, and then the scratch.
  std::vector<Extent> Written(const Step& step) const {
    std::vector<Extent> written;
    written.reserve(step.outputs.size() + 1);
    for (const BufferId output : step.outputs) written.push_back(ExtentOf(output, lane_));
    if (const int64_t bytes = schedule_.ScratchBytes(index_); bytes > 0) {
      written.push_back({plan_.OffsetOf(plan_.storage.scratch_slots[index_], lane_), bytes});
    }
    for (size_t i = 0; i < written.size(); ++i) {
      Require(written[i].begin >= 0 && written[i].end() <= plan_.arena_bytes(),
              "writes outside the arena");
      for (size_t j = 0; j < i; ++j)
        Require(!Overlap(written[i], written[j]), "writes a byte twice");
    }
    return written;
  }

  void CheckRead(const Step& step, int port, const std::vector<Extent>& written) const {
    const BufferId id = step.inputs[port].buffer;
    const Extent extent = ExtentOf(id, lane_);
    Require(IsIntact(id, extent), "reads a buffer that is gone");
    Require(!updated_.contains(id), "reads weights that were updated already");
    const bool placed = IsPlacedPart(step, port);
    Require(extent.stride == 0 || placed, "reads a buffer with gaps as if it had none");
    for (size_t i = 0; i < written.size(); ++i) {
      Require(!Overlap(extent, written[i]) ||
                  (i == 0 && !step.outputs.empty() && (placed || IsOverwrittenInPlace(step, port))),
              "writes over what it is reading");
    }
    for (int lane = 1; step.task->joins_lanes && lane < schedule_.split.lanes; ++lane) {
      Require(IsIntact(id, {extent.begin + lane * plan_.lane_bytes, extent.width}),
              "joins a lane whose sum is gone");
    }
  }

  // Lanes run at the same time, so each may write only to its own stretch.
  void CheckLane(const Extent& written) const {
    const int64_t begin = plan_.arena_bytes() - (schedule_.split.lanes - lane_) * plan_.lane_bytes;
    Require(written.begin >= begin && written.end() <= begin + plan_.lane_bytes,
            "writes outside its lane");
  }

  void RunStep(bool in_body, bool accumulates) {
    const Step& step = schedule_.steps[index_];
    const std::vector<Extent> written = Written(step);
    std::set<BufferId> parts;
    for (int port = 0; port < std::ssize(step.inputs); ++port) {
      CheckRead(step, port, written);
      if (IsPlacedPart(step, port)) parts.insert(step.inputs[port].buffer);
    }
    Require(step.kind != Step::Kind::kFetch || updated_.empty(), "comes after an update");
    for (const int port : step.task->mutated) {
      const BufferId id = step.inputs[port].buffer;
      if (schedule_.buffers[id].kind == TensorKind::kTrainable) updated_.insert(id);
    }
    for (size_t i = 0; accumulates && i < step.outputs.size(); ++i) {
      Require(
          !schedule_.buffers[step.outputs[i]].accumulator || IsIntact(step.outputs[i], written[i]),
          "adds to a sum that is gone");
    }
    for (const Extent& extent : written) {
      if (in_body && schedule_.split.lanes > 1) CheckLane(extent);
      intact_.remove_if([&](const Held& held) {
        return !parts.contains(held.id) && Overlap(held.extent, extent);
      });
    }
    for (size_t i = 0; i < step.outputs.size(); ++i)
      intact_.push_back({step.outputs[i], written[i], in_body});
  }

  void RunPhase(Phase phase, bool accumulates = false) {
    for (index_ = schedule_.Begin(phase); index_ < schedule_.End(phase); ++index_) {
      RunStep(phase == Phase::kBody, accumulates);
    }
  }

  // A lane's second micro-batch stands for all later ones.
  void RunBody() {
    const BatchSplit& split = schedule_.split;
    for (int64_t number = 0; number < std::min<int64_t>(split.micro_batches(), 2L * split.lanes);
         ++number) {
      lane_ = static_cast<int>(number % split.lanes);
      RunPhase(Phase::kBody, /*accumulates=*/number >= split.lanes);
      intact_.remove_if([&](const Held& held) {
        return held.in_body && !schedule_.buffers[held.id].accumulator;
      });
    }
    lane_ = 0;
  }

  const Plan& plan_;
  const Schedule& schedule_;
  std::vector<int64_t> columns_;  // by buffer: the length of the rows that gaps may follow
  std::list<Held> intact_;
  std::set<BufferId> updated_;
  int index_ = 0;
  int lane_ = 0;
};

}  // namespace

int64_t AddressOf(const Plan& plan, BufferId id, int lane) {
  const Home& home = plan.storage.homes[id];
  return plan.OffsetOf(home.slot, lane) + home.offset;
}

testing::AssertionResult ReplaysSafely(const Plan& plan) {
  try {
    Replay(plan).Run();
  } catch (const std::runtime_error& error) {
    return testing::AssertionFailure() << error.what();
  }
  return testing::AssertionSuccess();
}

}  // namespace snugfit
