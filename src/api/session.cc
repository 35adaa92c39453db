#include "snugfit/session.h"

#include <list>
#include <utility>

#include "api/specialization.h"

namespace snugfit {
namespace {

constexpr size_t kMostPlans = 16;
// Small plans each keep an arena, and so run with no set-up. Large ones hand theirs on, weights and
// all.
constexpr int64_t kMostIdleBytes = 32 * kMiB;

std::vector<ArrayView> WithoutData(const std::vector<TensorType>& types) {
  std::vector<ArrayView> views(types.size());
  for (size_t i = 0; i < types.size(); ++i) views[i].type = types[i];
  return views;
}

}  // namespace

class Session::Impl {
 public:
  Impl(Model model, const RuntimeOptions& options)
      : model_(std::move(model)), options_(options), pool_(ThreadsOf(options)) {}

  const Model& model() const { return model_; }
  void AllowResizing() { resizes_ = true; }

  const Specialization& Run(std::span<const ArrayView> inputs,
                            std::span<const std::span<std::byte>> buffers) {
    RequireInputCount(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) RequireWhole(inputs[i], model_.inputs()[i].name);
    // A guarded plan has to be run to know if it is the right one, so only the latest few are
    // tried.
    int trials = 2;
    for (auto plan = plans_.begin(); plan != plans_.end() && trials > 0;) {
      const auto current = plan++;
      if (!current->Takes(inputs)) continue;
      --trials;
      if (Promote(current).Run(inputs, buffers, /*traced=*/false)) return *current;
    }
    plans_.emplace_back(model_, Specialization::Request{inputs, /*with_data=*/true, resizes_},
                        options_, pool_);
    Specialization& plan = PromoteNewest();
    plan.Run(inputs, buffers, /*traced=*/true);
    return plan;
  }

  std::vector<TensorType> Prepare(std::span<const ArrayView> inputs) {
    RequireInputCount(inputs.size());
    for (const Specialization& plan : plans_) {
      if (plan.Takes(inputs) && plan.fits_any_data()) return plan.OutputTypes();
    }
    plans_.emplace_back(model_, Specialization::Request{inputs, /*with_data=*/false, resizes_},
                        options_, pool_);
    std::vector<TensorType> types = plans_.back().OutputTypes();
    if (plans_.back().fits_any_data()) {
      PromoteNewest().workspace().executor();
    } else {
      plans_.pop_back();
    }
    return types;
  }

  MemoryReport DescribeMemory(std::span<const ArrayView> inputs) {
    RequireInputCount(inputs.size());
    Specialization plan(model_, {inputs, /*with_data=*/false, resizes_}, options_, pool_);
    return plan.workspace().DescribeMemory();
  }

  void ReleaseTransientMemory() {
    for (Specialization& plan : plans_) plan.workspace().ReleaseTransient();
  }

 private:
  void RequireInputCount(size_t count) const {
    if (count != model_.inputs().size()) {
      Reject("{} inputs were given, but the model takes {}: {}", count, model_.inputs().size(),
             ListNames(model_.inputs()));
    }
  }

  Specialization& PromoteNewest() {
    Specialization& plan = Promote(std::prev(plans_.end()));
    if (plans_.size() > kMostPlans) plans_.pop_back();
    return plan;
  }

  // Makes a plan the first, and has the others give way to it. Under a budget they keep no arena.
  Specialization& Promote(std::list<Specialization>::iterator plan) {
    if (plan == plans_.begin()) return *plan;
    plans_.splice(plans_.begin(), plans_, plan);
    int64_t room = options_.memory_budget_bytes ? 0 : kMostIdleBytes;
    for (auto idle = std::next(plan); idle != plans_.end(); ++idle) {
      Workspace& other = idle->workspace();
      if (!other.allocated()) continue;
      room -= other.plan().arena_bytes();
      if (room >= 0) continue;
      plan->workspace().allocated() ? other.Deallocate() : plan->workspace().TakeArenaOf(other);
    }
    return *plan;
  }

  Model model_;
  RuntimeOptions options_;
  bool resizes_ = false;
  ThreadPool pool_;
  std::list<Specialization> plans_;  // the latest first
};

Session::Session(Model model, RuntimeOptions options)
    : impl_(std::make_unique<Impl>(std::move(model), options)) {}
Session::~Session() = default;
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;

const std::vector<Array>& Session::Run(std::span<const ArrayView> inputs) {
  return impl_->Run(inputs, {}).own_outputs();
}

const std::vector<ArrayView>& Session::RunInto(std::span<const ArrayView> inputs,
                                               std::span<const std::span<std::byte>> buffers) {
  if (buffers.size() != impl_->model().outputs().size()) {
    Reject("{} buffers were given for {} outputs", buffers.size(), impl_->model().outputs().size());
  }
  return impl_->Run(inputs, buffers).outputs();
}

std::vector<TensorType> Session::Prepare(const std::vector<TensorType>& inputs) {
  return impl_->Prepare(WithoutData(inputs));
}

void Session::AllowResizing() { impl_->AllowResizing(); }

MemoryReport Session::DescribeMemory(const InputShapes& shapes) {
  return DescribeMemoryFor(SampleInputTypes(impl_->model(), shapes));
}

MemoryReport Session::DescribeMemoryFor(const std::vector<TensorType>& inputs) {
  return impl_->DescribeMemory(WithoutData(inputs));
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
