#pragma once

#include "api/class_names.h"
#include "api/objective.h"
#include "base/function_ref.h"

namespace snugfit {

// The data for an objective's slots, checked against them.
class Samples {
 public:
  virtual ~Samples() = default;

  int64_t count() const { return count_; }

  // One sample of a slot, in the slot's type, and augmented if there is a `draw`. Throws if a float
  // in it is not finite.
  void Read(int slot, int64_t sample, std::optional<uint64_t> draw, std::byte* target) const;
  // See Dataset.
  virtual bool augments() const { return false; }
  virtual void Prefetch(int64_t /*sample*/) const {}

  // The sum of the weights of the labels in one sample of a slot. Without weights, each that is not
  // to be ignored has 1.
  double WeighLabels(int slot, int64_t sample, std::span<const float> weights) const;
  bool has_ignored_labels() const { return has_ignored_labels_; }

 protected:
  explicit Samples(const Objective& objective) : objective_(objective) {}

  // A derived constructor ends with this. It settles the count and checks every label.
  void Validate();

  virtual const TensorType& ArrayType(int slot) const = 0;  // [samples, ...]
  virtual const std::string& ArrayName(int slot) const = 0;
  virtual void ReadElements(int slot, int64_t first, int64_t count, DType dtype,
                            void* target) const = 0;
  virtual void ReadAugmented(int /*slot*/, int64_t /*sample*/, uint64_t /*draw*/, DType /*dtype*/,
                             void* /*target*/) const {}

  const Objective& objective_;

 private:
  int64_t FirstElement(int slot, int64_t sample) const;
  void ForEachNumber(int slot, int64_t first, int64_t count,
                     FunctionRef<void(int64_t index, double number)> visit) const;
  void ValidateType(int slot) const;
  void ValidateLabels(int slot);
  void ValidateBinaryLabels(int slot) const;
  void ValidateIntegers(int slot) const;
  void ValidateForQuantized(int slot, const TensorInfo& input) const;
  // The model's input for that slot, if it is quantised.
  const TensorInfo* QuantizedInput(int slot) const;

  int64_t count_ = 1;
  bool has_ignored_labels_ = false;
};

class DatasetSamples final : public Samples {
 public:
  DatasetSamples(const Objective& objective, const Dataset& data);

  bool augments() const override { return data_.augments(); }
  void Prefetch(int64_t sample) const override { data_.Prefetch(sample); }

 private:
  void ReadAugmented(int slot, int64_t sample, uint64_t draw, DType dtype,
                     void* target) const override {
    data_.ReadAugmented(columns_[slot], sample, draw, dtype, target);
  }
  const TensorType& ArrayType(int slot) const override;
  const std::string& ArrayName(int slot) const override;
  void ReadElements(int slot, int64_t first, int64_t count, DType dtype,
                    void* target) const override;

  RenumberedData data_;
  std::vector<int> columns_;
};

// A batch in the caller's memory. Nothing here allocates.
class ViewSamples final : public Samples {
 public:
  ViewSamples(const Objective& objective, std::span<const ArrayView> arrays);

 private:
  const TensorType& ArrayType(int slot) const override { return arrays_[slot].type; }
  const std::string& ArrayName(int slot) const override { return objective_.slots[slot].name; }
  void ReadElements(int slot, int64_t first, int64_t count, DType dtype,
                    void* target) const override;

  std::span<const ArrayView> arrays_;
};

}  // namespace snugfit
