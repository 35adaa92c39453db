#include "api/samples.h"

#include <array>
#include <cmath>

#include "api/columns.h"
#include "api/import.h"
#include "backends/cpu/kernels/update.h"
#include "base/convert.h"
#include "graph/ops/softmax.h"
#include "graph/quantized_tensors.h"

namespace snugfit {
namespace {

// Pixels come as uint8, which cannot be what an int8 input stores.
bool HoldsStoredIntegers(DType array, DType input) {
  return !IsFloat(array) && (array != DType::kUint8 || input == DType::kUint8);
}

}  // namespace

const TensorInfo* Samples::QuantizedInput(int slot) const {
  const std::vector<TensorInfo>& inputs = objective_.model.inputs();
  return slot < std::ssize(inputs) && TakesReals(inputs[slot]) ? &inputs[slot] : nullptr;
}

int64_t Samples::FirstElement(int slot, int64_t sample) const {
  return ArrayType(slot).shape[0] == 1 ? 0 : sample * objective_.slots[slot].sample.elements();
}

void Samples::Read(int slot, int64_t sample, std::optional<uint64_t> draw,
                   std::byte* target) const {
  const TensorType& type = objective_.slots[slot].sample;
  if (draw && augments()) {
    ReadAugmented(slot, ArrayType(slot).shape[0] == 1 ? 0 : sample, *draw, type.dtype, target);
  } else {
    ReadElements(slot, FirstElement(slot, sample), type.elements(), type.dtype, target);
  }
  if (type.dtype == DType::kFloat32 && IsFloat(ArrayType(slot).dtype) &&
      !cpu::AllFinite(reinterpret_cast<const float*>(target), type.elements())) {
    Reject("sample {} of '{}' holds a value that is not finite", sample, ArrayName(slot));
  }
  const TensorInfo* input = QuantizedInput(slot);
  if (input != nullptr && HoldsStoredIntegers(ArrayType(slot).dtype, input->type.dtype)) {
    const float scale = input->quantization.scales[0];
    const auto zero_point = static_cast<float>(input->quantization.zero_points[0]);
    for (float& value : std::span(reinterpret_cast<float*>(target), type.elements())) {
      value = (value - zero_point) * scale;
    }
  }
}

void Samples::ForEachNumber(int slot, int64_t first, int64_t count,
                            FunctionRef<void(int64_t, double)> visit) const {
  std::array<double, 1024> numbers;
  for (int64_t done = 0; done < count; done += std::ssize(numbers)) {
    const int64_t some = std::min(std::ssize(numbers), count - done);
    ReadElements(slot, first + done, some, DType::kFloat64, numbers.data());
    for (int64_t i = 0; i < some; ++i) visit(first + done + i, numbers[i]);
  }
}

double Samples::WeighLabels(int slot, int64_t sample, std::span<const float> weights) const {
  double sum = 0;
  ForEachNumber(slot, FirstElement(slot, sample), objective_.slots[slot].sample.elements(),
                [&](int64_t /*index*/, double label) {
                  const auto index = static_cast<size_t>(static_cast<int64_t>(label));
                  if (label != kIgnoredLabel) sum += index < weights.size() ? weights[index] : 1;
                });
  return sum;
}

void Samples::ValidateType(int slot) const {
  const TensorType& array = ArrayType(slot);
  const BatchSlot& wanted = objective_.slots[slot];
  if (array.shape.empty() ||
      !SameButForOnes(std::span(array.shape).subspan(1), wanted.sample.shape)) {
    Reject("array '{}' is {}, but each sample must be {} for '{}'", ArrayName(slot),
           ToString(array.shape), ToString(wanted.sample.shape), wanted.name);
  }
  if (array.shape[0] == 0) Reject("array '{}' has no samples", ArrayName(slot));
  if (IsFloat(array.dtype) && !IsFloat(wanted.sample.dtype) && wanted.classes == 0) {
    Reject("array '{}' holds {}, but input '{}' takes {}", ArrayName(slot), NameOf(array.dtype),
           wanted.name, NameOf(wanted.sample.dtype));
  }
}

void Samples::ValidateLabels(int slot) {
  const BatchSlot& wanted = objective_.slots[slot];
  ForEachNumber(slot, 0, ArrayType(slot).elements(), [&](int64_t index, double label) {
    if (label == kIgnoredLabel) {
      has_ignored_labels_ = true;
    } else if (label != std::floor(label)) {
      Reject("sample {} of '{}' has the label {}, which is not a whole number",
             index / wanted.sample.elements(), ArrayName(slot), label);
    } else if (label < 0 || label >= static_cast<double>(wanted.classes)) {
      Reject("sample {} of '{}' has the label {}, but output '{}' has {} classes, 0 to {}",
             index / wanted.sample.elements(), ArrayName(slot), label, wanted.name, wanted.classes,
             wanted.classes - 1);
    }
  });
}

// Labels of -1 and 1, or a mask of 0 and 255, would drive the loss down without end.
void Samples::ValidateBinaryLabels(int slot) const {
  ForEachNumber(slot, 0, ArrayType(slot).elements(), [&](int64_t index, double label) {
    if (label == 0 || label == 1) return;
    Reject("sample {} of '{}' has the label {}, but binary cross-entropy takes 0 to 1",
           index / objective_.slots[slot].sample.elements(), ArrayName(slot), label);
  });
}

// A cast would wrap them.
void Samples::ValidateIntegers(int slot) const {
  const BatchSlot& wanted = objective_.slots[slot];
  ForEachNumber(slot, 0, ArrayType(slot).elements(), [&](int64_t index, double number) {
    if (IsInRange(number, wanted.sample.dtype)) return;
    Reject("sample {} of '{}' holds {}, but input '{}' takes {}", index / wanted.sample.elements(),
           ArrayName(slot), number, wanted.name, NameOf(wanted.sample.dtype));
  });
}

// Integers that do not fit would be saturated without a word.
void Samples::ValidateForQuantized(int slot, const TensorInfo& input) const {
  const DType dtype = ArrayType(slot).dtype;
  if (IsFloat(dtype)) return;
  IntegerRange range = RangeOf(input.type.dtype);
  if (!HoldsStoredIntegers(dtype, input.type.dtype)) {
    const Bounds reals = QuantizedTensor{{input.type.dtype}, input.quantization}.RangeOfChannel(0);
    range = {std::round(reals.low), std::round(reals.high)};
  }
  if (RangeOf(dtype).low >= range.low && RangeOf(dtype).high <= range.high) return;
  ForEachNumber(slot, 0, ArrayType(slot).elements(), [&](int64_t index, double number) {
    if (number >= range.low && number <= range.high) return;
    Reject(
        "sample {} of '{}' holds {}, but input '{}' takes {} to {} from {}; give it {} as it is "
        "stored, or real values as floats",
        index / objective_.slots[slot].sample.elements(), ArrayName(slot), number, input.name,
        range.low, range.high, NameOf(dtype), NameOf(input.type.dtype));
  });
}

void Samples::Validate() {
  int counted_slot = 0;
  for (int slot = 0; slot < std::ssize(objective_.slots); ++slot) {
    ValidateType(slot);
    const int64_t samples = ArrayType(slot).shape[0];
    if (samples != 1 && count_ != 1 && samples != count_) {
      Reject("array '{}' has {} samples, but '{}' has {}", ArrayName(counted_slot), count_,
             ArrayName(slot), samples);
    }
    if (samples > count_) counted_slot = slot;
    count_ = std::max(count_, samples);
    const int term = slot - objective_.first_target();
    if (objective_.slots[slot].classes > 0) {
      ValidateLabels(slot);
    } else if (term >= 0 && objective_.terms[term].loss == Loss::kBinaryCrossEntropy &&
               !IsFloat(ArrayType(slot).dtype)) {
      ValidateBinaryLabels(slot);
    } else if (const TensorInfo* input = QuantizedInput(slot)) {
      ValidateForQuantized(slot, *input);
    } else if (const DType dtype = objective_.slots[slot].sample.dtype;
               !IsFloat(dtype) && dtype != ArrayType(slot).dtype) {
      ValidateIntegers(slot);
    }
  }
  for (const auto& [slot, fixed] : objective_.fixed_inputs) {
    std::array<std::byte, Objective::kMostFixedElements * sizeof(double)> given;
    ReadElements(slot, 0, fixed.type().elements(), fixed.dtype(), given.data());
    if (ArrayType(slot).shape[0] != 1 ||
        !std::equal(fixed.bytes().begin(), fixed.bytes().end(), given.begin())) {
      Reject("the model's structure depends on '{}', which must stay one sample with one value",
             ArrayName(slot));
    }
  }
}

DatasetSamples::DatasetSamples(const Objective& objective, const Dataset& data)
    : Samples(objective),
      data_(data, objective.model),
      columns_(InputColumns(objective.model, data)) {
  const std::vector<std::optional<int>> targets = TargetColumns(objective.model, data);
  for (const Objective::Term& term : objective.terms) {
    if (!targets[term.output]) {
      Reject("the data has no array for output '{}'", objective.model.outputs()[term.output].name);
    }
    columns_.push_back(*targets[term.output]);
  }
  Validate();
}

const TensorType& DatasetSamples::ArrayType(int slot) const {
  return data_.columns()[columns_[slot]].type;
}

const std::string& DatasetSamples::ArrayName(int slot) const {
  return data_.columns()[columns_[slot]].name;
}

void DatasetSamples::ReadElements(int slot, int64_t first, int64_t count, DType dtype,
                                  void* target) const {
  data_.Read(columns_[slot], first, count, dtype, target);
}

ViewSamples::ViewSamples(const Objective& objective, std::span<const ArrayView> arrays)
    : Samples(objective), arrays_(arrays) {
  if (arrays.size() != objective.slots.size()) {
    Reject("a batch has {} arrays, inputs and then targets, not {}", objective.slots.size(),
           arrays.size());
  }
  for (size_t slot = 0; slot < arrays.size(); ++slot) {
    RequireWhole(arrays[slot], objective.slots[slot].name);
  }
  Validate();
}

void ViewSamples::ReadElements(int slot, int64_t first, int64_t count, DType dtype,
                               void* target) const {
  const ArrayView& array = arrays_[slot];
  ConvertElements(array.type.dtype, array.bytes.data() + first * SizeOf(array.type.dtype), dtype,
                  target, count);
}

}  // namespace snugfit
