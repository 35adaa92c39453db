#include "snugfit/session.h"

#include <list>
#include <utility>

#include "api/import.h"
#include "api/workspace.h"
#include "passes/batching.h"
#include "runtime/array_io.h"

namespace snugfit {
namespace {

constexpr size_t kMostPlans = 16;
// Small plans each keep an arena, and so run with no set-up. Large ones hand theirs on, weights and
// all.
constexpr int64_t kMostIdleBytes = 32 * kMiB;

// How many samples the inputs stack on a batch axis that the file fixes at 1.
int64_t CountStackedSamples(const Model& model, std::span<const ArrayView> inputs) {
  const std::vector<TensorInfo>& infos = model.inputs();
  const int64_t samples =
      inputs.empty() || inputs[0].type.shape.empty() ? 1 : inputs[0].type.shape[0];
  bool as_declared = true;
  bool stacked = samples > 0;
  std::string misfit;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [dtype, declared] = infos[i].type;
    Shape shape = inputs[i].type.shape;
    if (inputs[i].type.dtype != dtype || !Fits(shape, declared)) {
      as_declared = false;
      misfit = fmt::format("input '{}' is {}, but was given {}", infos[i].name,
                           ToString(infos[i].type), ToString(inputs[i].type));
    }
    stacked = stacked && inputs[i].type.dtype == dtype && !shape.empty() &&
              std::exchange(shape[0], 1) == samples && Fits(shape, declared);
  }
  if (!as_declared && !stacked) Reject("{}", misfit);
  return as_declared ? 1 : samples;
}

// The model for one of the `samples` in inputs of these types, whose data may be missing.
ImportedGraph ImportFor(const Model& model, std::span<const ArrayView> inputs, int64_t samples,
                        bool with_data) {
  std::vector<Shape> shapes;
  std::map<int, ArrayView> known;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    shapes.push_back(inputs[i].type.shape);
    if (samples > 1) shapes.back()[0] = 1;
    if (samples == 1 && with_data) known.emplace(i, inputs[i]);
  }
  return ImportModel(model, shapes, known);
}

// Samples stack on an output's batch axis, or on a new one where it has none.
TensorType Stacked(TensorType type, int64_t samples) {
  if (samples == 1) return type;
  if (type.shape.empty() || type.shape[0] != 1) type.shape.insert(type.shape.begin(), 1);
  type.shape[0] = samples;
  return type;
}

// A plan for some input types, and for the data on which its structure rests.
class Specialization {
 public:
  Specialization(const Model& model, std::span<const ArrayView> inputs, bool with_data,
                 const RuntimeOptions& options, ThreadPool& pool)
      : samples_(CountStackedSamples(model, inputs)),
        imported_(ImportFor(model, inputs, samples_, with_data)),
        workspace_({[this](int64_t micro_batch) { return Build(micro_batch); }, samples_,
                    OutsideBytes() + model.held_bytes()},
                   options, pool) {
    for (const ArrayView& input : inputs) input_types_.push_back(input.type);
  }

  Workspace& workspace() { return workspace_; }
  const std::vector<Array>& outputs() const { return outputs_; }

  bool Takes(std::span<const ArrayView> inputs) const {
    return std::ranges::equal(inputs, input_types_, {}, &ArrayView::type);
  }

  // False if these inputs give the model another structure. `traced` says that it was made for
  // them.
  bool Run(std::span<const ArrayView> inputs, bool traced) {
    if (outputs_.empty() && guard_values_.empty()) MakeOutputs();
    try {
      RunOnArrays(workspace_.executor(), inputs, outputs_, guard_values_);
    } catch (const Error& error) {
      // Down the wrong branch an index may well be out of range.
      if (traced || imported_.guards.empty() || error.code() != ErrorCode::kBadInput) throw;
      return false;
    }
    return traced || guard_values_ == imported_.guards;
  }

 private:
  Graph Build(int64_t micro_batch) const {
    return samples_ == 1 ? imported_.graph : AddBatchAxis(imported_.graph, micro_batch);
  }

  TensorType OutputType(size_t index) const {
    return Stacked(imported_.graph.tensors[imported_.graph.outputs[index]].type, samples_);
  }

  int64_t OutsideBytes() const {
    int64_t bytes = BookkeepingBytes(imported_.graph, /*trains=*/false);
    for (size_t i = 0; i < imported_.graph.outputs.size(); ++i) bytes += OutputType(i).bytes();
    return bytes;
  }

  void MakeOutputs() {
    guard_values_ = imported_.guards;
    for (size_t i = 0; i + guard_values_.size() < imported_.graph.outputs.size(); ++i) {
      outputs_.push_back(Array::Zeros(OutputType(i)));
    }
  }

  int64_t samples_;
  ImportedGraph imported_;
  Workspace workspace_;
  std::vector<TensorType> input_types_;
  std::vector<Array> outputs_;
  std::vector<Array> guard_values_;
};

}  // namespace

class Session::Impl {
 public:
  Impl(Model model, const RuntimeOptions& options)
      : model_(std::move(model)), options_(options), pool_(ThreadsOf(options)) {}

  const std::vector<Array>& Run(std::span<const ArrayView> inputs) {
    Validate(inputs);
    // A guarded plan has to be run to know if it is the right one, so only the latest few are
    // tried.
    int trials = 2;
    for (auto plan = plans_.begin(); plan != plans_.end() && trials > 0;) {
      const auto current = plan++;
      if (!current->Takes(inputs)) continue;
      --trials;
      if (Promote(current).Run(inputs, /*traced=*/false)) return current->outputs();
    }
    plans_.emplace_back(model_, inputs, /*with_data=*/true, options_, pool_);
    Specialization& plan = Promote(std::prev(plans_.end()));
    if (plans_.size() > kMostPlans) plans_.pop_back();
    plan.Run(inputs, /*traced=*/true);
    return plan.outputs();
  }

  MemoryReport DescribeMemory(const InputShapes& shapes) {
    std::vector<ArrayView> inputs;
    for (TensorType& type : SampleInputTypes(model_, shapes)) inputs.push_back({std::move(type)});
    Specialization plan(model_, inputs, /*with_data=*/false, options_, pool_);
    return plan.workspace().DescribeMemory();
  }

  void ReleaseTransientMemory() {
    for (Specialization& plan : plans_) plan.workspace().ReleaseTransient();
  }

 private:
  void Validate(std::span<const ArrayView> inputs) const {
    if (inputs.size() != model_.inputs().size()) {
      Reject("{} inputs were given, but the model takes {}: {}", inputs.size(),
             model_.inputs().size(), ListNames(model_.inputs()));
    }
    for (size_t i = 0; i < inputs.size(); ++i) RequireWhole(inputs[i], model_.inputs()[i].name);
  }

  // Makes a plan the first, and has the others give way to it. Under a budget they keep no arena.
  Specialization& Promote(std::list<Specialization>::iterator plan) {
    if (plan == plans_.begin()) return *plan;
    plans_.splice(plans_.begin(), plans_, plan);
    int64_t room = options_.memory_budget_bytes ? 0 : kMostIdleBytes;
    for (auto idle = std::next(plan); idle != plans_.end(); ++idle) {
      Workspace& other = idle->workspace();
      if (!other.allocated() || (room -= other.plan().arena_bytes()) >= 0) continue;
      plan->workspace().allocated() ? other.Deallocate() : plan->workspace().TakeArenaOf(other);
    }
    return *plan;
  }

  Model model_;
  RuntimeOptions options_;
  ThreadPool pool_;
  std::list<Specialization> plans_;  // the latest first
};

Session::Session(Model model, RuntimeOptions options)
    : impl_(std::make_unique<Impl>(std::move(model), options)) {}
Session::~Session() = default;
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;

const std::vector<Array>& Session::Run(std::span<const ArrayView> inputs) {
  return impl_->Run(inputs);
}

MemoryReport Session::DescribeMemory(const InputShapes& shapes) {
  return impl_->DescribeMemory(shapes);
}

void Session::ReleaseTransientMemory() { impl_->ReleaseTransientMemory(); }

std::vector<TensorType> SampleInputTypes(const Model& model, const InputShapes& shapes) {
  std::vector<TensorType> types;
  for (Shape& shape : ResolveShapes(model, shapes)) {
    types.push_back({model.inputs()[types.size()].type.dtype, std::move(shape)});
  }
  return types;
}

}  // namespace snugfit
