#include "api/state_json.h"

#include <nlohmann/json.hpp>

#include "api/curves.h"
#include "base/fail.h"

namespace snugfit {
namespace {

using nlohmann::json;

// Far beyond any run, and far from overflowing.
constexpr int64_t kMostCount = int64_t{1} << 60;

// The one list of what is stored. `visit` gets each field with its key.
template <class State, class Visitor>
void VisitFields(State& state, Visitor visit) {
  auto& result = state.run.result;
  visit("updates", state.updates);
  visit("weights_were_written", state.weights_were_written);
  visit("learning_rate", state.learning_rate);
  visit("step_scales", state.step_scales);
  visit("epoch_loss", state.run.epoch_loss);
  visit("best", state.run.best);
  visit("planned_steps", result.choices.steps);
  visit("probe_steps", result.choices.probe_steps);
  visit("training_samples", result.choices.training_samples);
  visit("validation_samples", result.choices.validation_samples);
  visit("steps", result.steps);
  visit("samples", result.samples);
  visit("first_loss", result.first_loss);
  visit("last_loss", result.last_loss);
  visit("epoch_losses", result.epoch_losses);
  visit("training_curve", result.training_curve);
  visit("validation_curve", result.validation_curve);
  visit("before", result.before);
}

struct StateCodec {
  static json Encode(int64_t count) { return count; }
  static json Encode(bool flag) { return flag; }
  static json Encode(double number) { return number; }
  static json Encode(const Metrics& metrics) {
    return json::array({metrics.samples, metrics.loss, Encode(metrics.accuracy)});
  }
  static json Encode(const CurvePoint& point) {
    return json::array({point.step, Encode(point.metrics)});
  }
  template <class T>
  static json Encode(const std::optional<T>& value) {
    return value ? Encode(*value) : json();
  }
  template <class T>
  static json Encode(const std::vector<T>& values) {
    json list = json::array();
    for (const T& value : values) list.push_back(Encode(value));
    return list;
  }

  static void Decode(const json& field, int64_t& count) {
    if (!field.is_number_unsigned() || field.get<uint64_t>() > kMostCount) {
      Reject("it is damaged: {} is not a count", field.dump());
    }
    count = field;
  }
  static void Decode(const json& field, bool& flag) { flag = field; }
  static void Decode(const json& field, double& number) { number = field; }
  static void Decode(const json& field, float& number) { number = field; }
  static void Decode(const json& field, Metrics& metrics) {
    Decode(field.at(0), metrics.samples);
    Decode(field.at(1), metrics.loss);
    Decode(field.at(2), metrics.accuracy);
  }
  static void Decode(const json& field, CurvePoint& point) {
    Decode(field.at(0), point.step);
    Decode(field.at(1), point.metrics);
    if (point.step == 0) Reject("it is damaged: a curve has a point before the first step");
  }
  template <class T>
  static void Decode(const json& field, std::optional<T>& value) {
    if (!field.is_null()) Decode(field, value.emplace());
  }
  template <class T>
  static void Decode(const json& field, std::vector<T>& values) {
    for (const json& item : field) Decode(item, values.emplace_back());
  }
};

}  // namespace

std::string EncodeState(const TrainingState& state) {
  json fields;
  VisitFields(state,
              [&](const char* key, const auto& value) { fields[key] = StateCodec::Encode(value); });
  return fields.dump();
}

TrainingState DecodeState(const std::string& text) {
  const json fields = json::parse(text);
  TrainingState state;
  VisitFields(state,
              [&](const char* key, auto& value) { StateCodec::Decode(fields.at(key), value); });
  const FitResult& result = state.run.result;
  if (std::max(result.training_curve.size(), result.validation_curve.size()) > kMostCurvePoints ||
      (result.steps > 0 && !(result.first_loss && result.last_loss)) ||
      (state.run.best && state.run.best->step > result.steps)) {
    Reject("it is damaged: its history does not add up");
  }
  return state;
}

}  // namespace snugfit
