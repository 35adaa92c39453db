#include "runtime/executor.h"

#include <map>
#include <tuple>

#include "base/denormals.h"
#include "runtime/parameter_io.h"

namespace snugfit {

namespace {

std::unique_ptr<Arena> Resized(std::unique_ptr<Arena> arena, int64_t bytes) {
  arena->Resize(bytes);
  return arena;
}

// The constants of the file that a plan, if there is one, has left in the persistent region.
class ResidentConstants {
 public:
  explicit ResidentConstants(const Plan* plan) : plan_(plan) {
    for (BufferId id = 0; plan != nullptr && id < std::ssize(plan->schedule.buffers); ++id) {
      if (const std::optional<int64_t> offset = OffsetOf(*plan, id)) buffers_[*offset] = id;
    }
  }

  bool Holds(const Plan& plan, BufferId id) const {
    const std::optional<int64_t> offset = OffsetOf(plan, id);
    const auto there = offset ? buffers_.find(*offset) : buffers_.end();
    return there != buffers_.end() && Content(*plan_, there->second) == Content(plan, id);
  }

 private:
  using Key = std::tuple<int, Shape, std::vector<int>, TensorType, Layout>;

  static Key Content(const Plan& plan, BufferId id) {
    const Buffer& buffer = plan.schedule.buffers[id];
    const Tensor& tensor = plan.tensors[buffer.tensor];
    const Encoding& encoding = tensor.parameter->encoding;
    return {tensor.parameter->origin, encoding.shape, encoding.permutation, tensor.type,
            buffer.layout};
  }

  static std::optional<int64_t> OffsetOf(const Plan& plan, BufferId id) {
    const Buffer& buffer = plan.schedule.buffers[id];
    const int slot = plan.storage.homes[id].slot;
    if (buffer.kind != TensorKind::kConstant || slot < 0 ||
        plan.storage.slots[slot].zone != Zone::kPersistent ||
        plan.tensors[buffer.tensor].parameter->origin == Parameter::kNotInFile) {
      return std::nullopt;
    }
    return plan.OffsetOf(slot, 0);
  }

  const Plan* plan_;
  std::map<int64_t, BufferId> buffers_;  // by offset
};

}  // namespace

struct Executor::Pass {
  Io* io = nullptr;
  int64_t samples = 0;
  int active_lanes = 1;
  int stages = kAllStages;
  std::span<const TensorId> watched;

  Pass() = default;
  Pass(Io& io, int64_t samples, const BatchSplit& split)
      : io(&io),
        samples(samples),
        active_lanes(std::min<int64_t>(split.lanes, CeilDiv(samples, split.micro_batch))) {}
};

Executor::Executor(const Plan& plan, ThreadPool& pool, std::span<std::byte> memory)
    : Executor(plan, pool,
               memory.empty() ? std::make_unique<Arena>(plan.arena_bytes())
                              : std::make_unique<Arena>(plan.arena_bytes(), memory),
               nullptr) {}

Executor::Executor(const Plan& plan, Executor&& previous)
    : Executor(plan, previous.pool_, Resized(std::move(previous.arena_), plan.arena_bytes()),
               &previous.plan_) {}

Executor::Executor(const Plan& plan, ThreadPool& pool, std::unique_ptr<Arena> arena,
                   const Plan* previous)
    : plan_(plan),
      pool_(pool),
      arena_(std::move(arena)),
      ports_(plan.schedule.split.lanes),
      stages_(StagesOf(plan.schedule)) {
  const Schedule& schedule = plan.schedule;
  Ensure(pool.threads() == schedule.split.threads, "the plan was made for this pool");
  for (const Step& step : schedule.steps) {
    first_port_.push_back(static_cast<int>(ports_[0].size()));
    if (step.kind == Step::Kind::kFetch) forward_end_ = static_cast<int>(first_port_.size());
    for (int lane = 0; lane < std::ssize(ports_); ++lane) {
      for (const Operand& input : step.inputs) ports_[lane].push_back(PortOf(input, lane));
      for (const BufferId output : step.outputs) ports_[lane].push_back(PortOf({output}, lane));
    }
  }
  const FlushDenormals flush;
  const ResidentConstants resident(previous);
  for (int index = 0; index < schedule.End(Phase::kSetup); ++index) {
    const Step& step = schedule.steps[index];
    if (step.kind != Step::Kind::kLoad || !resident.Holds(plan, step.outputs[0]))
      RunStep({}, index, {});
  }
}

Port Executor::PortOf(const Operand& operand, int lane) const {
  const Home& home = plan_.storage.homes[operand.buffer];
  return {arena_->data() + plan_.OffsetOf(home.slot, lane) + home.offset + operand.offset,
          home.row_stride, plan_.schedule.buffers[operand.buffer].accumulator};
}

void Executor::Move(std::span<const MovableBuffers::Use> uses, std::byte* data) {
  if (uses.empty()) return;
  const Tensor& tensor = plan_.tensors[plan_.schedule.buffers[uses[0].operand.buffer].tensor];
  if (reinterpret_cast<uintptr_t>(data) % SizeOf(tensor.type.dtype) != 0) return;
  for (const auto& [step, port, operand] : uses) {
    ports_[0][first_port_[step] + port].data =
        data != nullptr ? data + operand.offset : PortOf(operand, 0).data;
  }
}

// A kernel that works in place is then given an output apart from its input, so none writes there.
void Executor::MoveInput(size_t input, const std::byte* data) {
  Move(movable_.inputs[input], const_cast<std::byte*>(data));
}

void Executor::MoveOutput(size_t output, std::byte* data, int64_t bytes) {
  const std::vector<MovableBuffers::Use>& uses = movable_.outputs[output];
  if (!uses.empty() && plan_.schedule.buffers[uses[0].operand.buffer].bytes == bytes) {
    Move(uses, data);
  }
}

void Executor::Run(Io& io, int64_t samples, int stages) {
  const Schedule& schedule = plan_.schedule;
  Ensure(samples >= 1 && samples <= schedule.split.batch, "a step has at most a batch of samples");
  const FlushDenormals flush;
  Pass pass(io, samples, schedule.split);
  pass.stages = stages;
  RunBody(pass, schedule.End(Phase::kBody));
  RunSteps(pass, schedule.Begin(Phase::kEpilogue), schedule.End(Phase::kEpilogue), {});
}

void Executor::RunForward(Io& io, int64_t samples, std::span<const TensorId> watched) {
  const FlushDenormals flush;
  Pass pass(io, samples, plan_.schedule.split);
  pass.watched = watched;
  RunBody(pass, forward_end_);
}

// Micro-batches go to lanes by their number and not by who is free, so sums keep their order.
void Executor::RunBody(const Pass& pass, int end) {
  const Schedule& schedule = plan_.schedule;
  const int64_t size = schedule.split.micro_batch;
  arena_->Reclaim();
  RunSteps(pass, schedule.Begin(Phase::kPrologue), schedule.End(Phase::kPrologue), {});
  ThreadPool* const helpers = schedule.split.lanes == 1 ? &pool_ : &alone_;
  pool_.ParallelFor(pass.active_lanes, [&](int64_t lane, int /*thread*/) {
    for (int64_t first = lane * size; first < pass.samples; first += schedule.split.lanes * size) {
      MicroBatch samples{first, std::min(size, pass.samples - first), static_cast<int>(lane),
                         helpers};
      samples.recalled = pass.io->Recalls(samples);
      RunSteps(pass, schedule.Begin(Phase::kBody), end, samples);
    }
  });
}

void Executor::RunSteps(const Pass& pass, int begin, int end, const MicroBatch& samples) {
  const int stages = samples.recalled ? pass.stages & ~kFrontStage : pass.stages;
  for (int index = begin; index < end; ++index) {
    if ((stages_[index] & stages) == 0) continue;
    profiler_ != nullptr ? ProfileStep(pass, index, samples) : RunStep(pass, index, samples);
    for (int watched = 0; watched < std::ssize(pass.watched); ++watched) {
      const std::optional<Operand>& place = plan_.places[pass.watched[watched]];
      if (place && std::ranges::contains(plan_.schedule.steps[index].outputs, place->buffer)) {
        pass.io->Observe(watched, samples,
                         reinterpret_cast<const float*>(PortOf(*place, samples.lane).data));
      }
    }
  }
}

void Executor::ProfileStep(const Pass& pass, int index, const MicroBatch& samples) {
  const Schedule& schedule = plan_.schedule;
  const Task& task = *schedule.steps[index].task;
  const auto begin = std::chrono::steady_clock::now();
  RunStep(pass, index, samples);
  profiler_->Record({task.name, task.origin.name, index, samples.lane,
                     schedule.split.ThreadsIn(schedule.PhaseOf(index)), task.flops, begin,
                     std::chrono::steady_clock::now()});
}

void Executor::RunStep(const Pass& pass, int index, const MicroBatch& samples) {
  const Schedule& schedule = plan_.schedule;
  const Step& step = schedule.steps[index];
  const std::span<const Port> inputs(ports_[samples.lane].data() + first_port_[index],
                                     step.inputs.size());
  const std::span outputs(inputs.data() + inputs.size(), step.outputs.size());
  if (step.kind == Step::Kind::kFetch) return pass.io->Fetch(samples, inputs);
  if (step.kind != Step::Kind::kKernel) {
    const Buffer& buffer = schedule.buffers[step.outputs[0]];
    if (step.kind == Step::Kind::kLoad) {
      return LoadParameter(plan_.tensors[buffer.tensor], buffer.layout, outputs[0].data);
    }
    const auto input = std::ranges::find(plan_.inputs, buffer.tensor) - plan_.inputs.begin();
    return pass.io->Feed(static_cast<int>(input), samples,
                         {outputs[0].data, static_cast<size_t>(buffer.bytes)});
  }
  const int remembered = step.task->remembered;
  if (remembered >= 0 && samples.recalled) {
    return pass.io->Remember(remembered, samples, outputs[0].data);
  }
  const int scratch = plan_.storage.scratch_slots[index];
  const bool shared = schedule.split.ThreadsIn(schedule.PhaseOf(index)) > 1;
  try {
    step.task->kernel({
        .inputs = inputs,
        .outputs = outputs,
        .scratch = scratch < 0 ? nullptr : arena_->data() + plan_.OffsetOf(scratch, samples.lane),
        .shared_scratch_bytes = RoundUp(step.task->scratch_bytes, kAlignment),
        .thread_scratch_bytes = RoundUp(step.task->thread_scratch_bytes, kAlignment),
        .pool = shared ? &pool_ : &alone_,
        .first_micro_batch = samples.first < schedule.split.lanes * schedule.split.micro_batch,
        .active_lanes = pass.active_lanes,
        .lane_bytes = plan_.lane_bytes,
    });
  } catch (const Error& error) {
    const NodeOrigin& origin = step.task->origin;
    if (origin.index < 0) throw;
    Fail(error.code(), "{} (node {}, '{}'): {}", step.task->name, origin.index, origin.name,
         error.what());
  }
  if (remembered >= 0) pass.io->Remember(remembered, samples, outputs[0].data);
}

SharedBytes Executor::StoredWeights(TensorId id) const {
  const Tensor& tensor = plan_.tensors[id];
  return plan_.places[id] ? StoredAs(id, tensor) : tensor.parameter->bytes;
}

SharedBytes Executor::StoredAs(TensorId id, const Tensor& form) const {
  const Operand& place = plan_.places[id].value();
  return StoredForm(form, plan_.schedule.buffers[place.buffer].layout, PortOf(place, 0).data);
}

void Executor::LoadAs(TensorId id, const Tensor& form) {
  const Operand& place = plan_.places[id].value();
  LoadParameter(form, plan_.schedule.buffers[place.buffer].layout, PortOf(place, 0).data);
}

}  // namespace snugfit
