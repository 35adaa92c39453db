// The functions of nnfw_snugfit.h.

#include "nnfw/nnfw_snugfit.h"

#include <limits>

#include "capi/call.h"
#include "capi/tensor_info.h"

using namespace snugfit;
using namespace snugfit::capi;

namespace {

void QueryMemory(nnfw_session& session, bool trains, snugfit_memory& memory) {
  try {
    const MemoryReport report = session.DescribeMemory(trains);
    memory.arena_bytes = report.arena_bytes;
    memory.budget_bytes = report.plan.budget_bytes;
    memory.minimum_budget_bytes = report.minimum_budget_bytes;
  } catch (const BudgetError& error) {
    memory = {.minimum_budget_bytes = static_cast<uint64_t>(error.minimum_bytes())};
    throw;
  }
}

TensorType WeightType(nnfw_session& session, const char* name) {
  return {DType::kFloat32, session.training().trainer().WeightShape(name)};
}

}  // namespace

NNFW_STATUS snugfit_set_memory_budget(nnfw_session* session, uint64_t bytes) {
  return Call(session, kCreated | kLoaded, [&] {
    const int64_t budget = std::min<uint64_t>(bytes, std::numeric_limits<int64_t>::max());
    session->budget_bytes = budget > 0 ? std::optional(budget) : std::nullopt;
  });
}

NNFW_STATUS snugfit_query_memory(nnfw_session* session, snugfit_memory* memory) {
  return Call(session, kLoaded, [&] { QueryMemory(*session, /*trains=*/false, *NotNull(memory)); });
}

NNFW_STATUS snugfit_train_query_memory(nnfw_session* session, snugfit_memory* memory) {
  return Call(session, kLoaded, [&] { QueryMemory(*session, /*trains=*/true, *NotNull(memory)); });
}

NNFW_STATUS snugfit_release_transient_memory(nnfw_session* session) {
  return Call(session, kCanRun | kCanTrain, [&] { session->ReleaseTransientMemory(); });
}

NNFW_STATUS snugfit_train_set_loss(nnfw_session* session, SNUGFIT_LOSS loss,
                                   float label_smoothing) {
  return Call(session, kLoaded, [&] {
    if (loss < SNUGFIT_LOSS_MEAN_SQUARED_ERROR || loss > SNUGFIT_LOSS_BINARY_CROSS_ENTROPY) {
      Reject("{} is no SNUGFIT_LOSS", static_cast<int>(loss));
    }
    session->setup.own_loss = loss;
    session->setup.label_smoothing = label_smoothing;
  });
}

NNFW_STATUS snugfit_train_set_optimizer(nnfw_session* session, const snugfit_optimizer* optimizer) {
  return Call(session, kLoaded, [&] {
    const SNUGFIT_OPTIMIZER kind = NotNull(optimizer)->kind;
    if (kind < SNUGFIT_OPTIMIZER_SGD || kind > SNUGFIT_OPTIMIZER_ADAMW) {
      Reject("{} is no SNUGFIT_OPTIMIZER", static_cast<int>(kind));
    }
    session->setup.own_optimizer = *optimizer;
  });
}

NNFW_STATUS snugfit_train_set_trainables(nnfw_session* session, const char* choice) {
  return Call(session, kLoaded, [&] { session->setup.trainables = NotNull(choice); });
}

NNFW_STATUS snugfit_train_keep_outputs(nnfw_session* session, bool keep) {
  return Call(session, kLoaded, [&] { session->setup.keeps_outputs = keep; });
}

NNFW_STATUS snugfit_train_set_learning_rate(nnfw_session* session, float learning_rate) {
  return Call(session, kCanTrain, [&] {
    session->training().trainer().SetLearningRate(learning_rate);
    session->setup.learning_rate = learning_rate;
  });
}

NNFW_STATUS snugfit_train_weight_count(nnfw_session* session, uint32_t* count) {
  return Call(session, kCanTrain,
              [&] { *NotNull(count) = session->training().weight_names().size(); });
}

NNFW_STATUS snugfit_train_weight_name(nnfw_session* session, uint32_t index, const char** name) {
  return Call(session, kCanTrain, [&] {
    NotNull(name);
    *name = At(session->training().weight_names(), index, "trained weight").c_str();
  });
}

NNFW_STATUS snugfit_train_weight_tensorinfo(nnfw_session* session, const char* name,
                                            nnfw_tensorinfo* info) {
  return Call(session, kCanTrain, [&] {
    NotNull(info);
    *info = ToTensorInfo(WeightType(*session, NotNull(name)));
  });
}

NNFW_STATUS snugfit_train_get_weights(nnfw_session* session, const char* name, float* values,
                                      size_t length) {
  return Call(session, kCanTrain, [&] {
    const std::span<std::byte> target = BufferAt(NotNull(values), length);
    session->training().trainer().ReadWeights(NotNull(name), target);
  });
}

NNFW_STATUS snugfit_train_set_weights(nnfw_session* session, const char* name, const float* values,
                                      size_t length) {
  return Call(session, kCanTrain, [&] {
    const std::span<const std::byte> bytes = BufferAt(NotNull(values), length);
    const TensorType type = WeightType(*session, NotNull(name));
    session->training().trainer().WriteWeights(name, {type, bytes});
  });
}

NNFW_STATUS snugfit_train_save(nnfw_session* session, const char* path) {
  return Call(session, kCanTrain, [&] { session->training().trainer().Save(NotNull(path)); });
}
