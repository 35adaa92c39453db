#include <chrono>

#include "base/arithmetic.h"
#include "base/convert.h"
#include "base/format.h"
#include "base/function_ref.h"
#include "base/random.h"
#include "input_arrays.h"
#include "task.h"

namespace snugfit::cli {
namespace {

using Clock = std::chrono::steady_clock;

// Samples cut from a ring of random values at different offsets: they differ from step to step, as
// real ones do, yet take next to nothing of a budget.
class MadeUpData final : public Dataset {
 public:
  static constexpr int64_t kRing = 8191;

  MadeUpData(const std::vector<BatchSlot>& slots, int64_t samples) {
    for (const BatchSlot& slot : slots) {
      Shape shape = slot.sample.shape;
      shape.insert(shape.begin(), samples);
      columns_.push_back({slot.name, {slot.sample.dtype, shape}});
      rings_.push_back(MakeUp({slot.sample.dtype, {kRing}}, slot.classes));
    }
  }

  // Floats from 0 to 1, and labels below `classes`. Other integers are 1, which serves as a token
  // and as an attention mask.
  static Array MakeUp(const TensorType& type, int64_t classes) {
    Array array = Array::Zeros(type);
    const int64_t size = SizeOf(type.dtype);
    for (int64_t i = 0, count = type.elements(); i < count; ++i) {
      double value = IsFloat(type.dtype) ? (RandomSigned(0, i) + 1) / 2 : 1;
      if (classes > 0) value = static_cast<double>(RandomBits(0, i) % classes);
      ConvertElements(DType::kFloat64, &value, type.dtype, &array.bytes()[i * size], 1);
    }
    return array;
  }

  const std::vector<Column>& columns() const override { return columns_; }

  void Read(int column, int64_t first, int64_t count, DType dtype, void* target) const override {
    const Array& ring = rings_[column];
    for (int64_t done = 0; done < count;) {
      const int64_t offset = (first + done) % kRing;
      const int64_t some = std::min(count - done, kRing - offset);
      ConvertElements(ring.dtype(), &ring.bytes()[offset * SizeOf(ring.dtype())], dtype,
                      static_cast<std::byte*>(target) + done * SizeOf(dtype), some);
      done += some;
    }
  }

 private:
  std::vector<Column> columns_;
  std::vector<Array> rings_;
};

// Times what lies between calls of Lap(), after a warm-up.
class Stopwatch {
 public:
  explicit Stopwatch(double seconds) : seconds_(seconds) { laps_ms_.reserve(kKeptLaps); }

  // False once there has been enough.
  bool Lap() {
    const Clock::time_point now = Clock::now();
    if (++laps_ == kWarmUpLaps) start_ = now;
    if (laps_ > kWarmUpLaps) Keep(std::chrono::duration<float, std::milli>(now - last_).count());
    last_ = Clock::now();
    return laps_ < kWarmUpLaps + 3 ||
           std::chrono::duration<double>(now - start_).count() < seconds_;
  }

  Result Report(std::string_view what, int64_t samples) {
    std::ranges::sort(laps_ms_);
    const double median = laps_ms_[laps_ms_.size() / 2];
    const double rate = static_cast<double>(samples) * 1000 / median;
    return {{{"step_ms", median},
             {"fastest_ms", laps_ms_[0]},
             {"steps", laps_ - kWarmUpLaps},
             {"samples_per_second", rate}},
            Format("{:.4g} ms {} (the median of {}; fastest {:.4g}), {:.0f} samples/s\n", median,
                   what, laps_ - kWarmUpLaps, laps_ms_[0], rate)};
  }

 private:
  static constexpr int64_t kWarmUpLaps = 2;
  static constexpr size_t kKeptLaps = 8192;

  // A uniform sample of the laps, so that a long run stays within a budget.
  void Keep(float ms) {
    if (laps_ms_.size() < kKeptLaps) return laps_ms_.push_back(ms);
    if (const uint64_t at = RandomBits(0, laps_) % laps_; at < kKeptLaps) laps_ms_[at] = ms;
  }

  double seconds_;
  int64_t laps_ = 0;
  Clock::time_point start_;
  Clock::time_point last_;
  std::vector<float> laps_ms_;
};

std::vector<Array> MakeUpInputs(const Model& model, const InputShapes& shapes) {
  std::vector<Array> arrays;
  for (const TensorType& type : SampleInputTypes(model, shapes)) {
    arrays.push_back(MadeUpData::MakeUp(type, 0));
  }
  return arrays;
}

Result BenchInference(const Model& model, const Flags& flags) {
  RuntimeOptions options = flags.options.runtime;
  const std::vector<Array> arrays =
      flags.data.empty() ? MakeUpInputs(model, flags.options.shapes) : ReadInputs(model, flags);
  const std::vector<ArrayView> inputs = HoldInputs(arrays, options);
  Session session(model, options);
  Stopwatch stopwatch(flags.seconds);
  do {
    session.Run(inputs);
  } while (stopwatch.Lap());
  return stopwatch.Report("a run", 1);
}

Result BenchTraining(const Flags& flags) {
  constexpr int64_t kBatches = 256;
  TrainOptions options = flags.options;
  options.steps = int64_t{1} << 50;
  options.schedule = RateSchedule::kConstant;
  options.validation_split = 0;
  options.cache_front = false;  // every step is to do the whole work
  // Small enough that no model diverges on noise.
  options.learning_rate = options.learning_rate.value_or(1e-5);
  auto [model, data, validation] = LoadTask(flags);
  Trainer trainer(model, options, data.get());
  if (!data) data = std::make_unique<MadeUpData>(trainer.slots(), kBatches * options.batch);
  Stopwatch stopwatch(flags.seconds);
  trainer.Fit(*data, [&](const Progress& /*progress*/) { return stopwatch.Lap(); });
  Result result = stopwatch.Report(Format("a step of {} samples", options.batch), options.batch);
  result.json["arena_bytes"] = trainer.arena_bytes();
  return result;
}

}  // namespace

Result Bench(const Flags& flags) {
  return flags.inference ? BenchInference(LoadModel(flags), flags) : BenchTraining(flags);
}

}  // namespace snugfit::cli
