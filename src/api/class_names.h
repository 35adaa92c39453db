#pragma once

#include "snugfit/data_files.h"

// A dataset numbers its named classes as it likes. This gives them the model's numbers.

namespace snugfit {

// The model's, or else those that it would take from the data. Empty if there are neither.
std::vector<std::string> ClassNames(const Model& model, const Dataset& data);

// `data`, which must outlive it, with the model's numbers in "y". Throws if its classes cannot be
// the model's.
class RenumberedData final : public Dataset {
 public:
  RenumberedData(const Dataset& data, const Model& model);

  const std::vector<Column>& columns() const override { return data_.columns(); }
  void Read(int column, int64_t first, int64_t count, DType dtype, void* target) const override;
  bool augments() const override { return data_.augments(); }
  void ReadAugmented(int column, int64_t sample, uint64_t draw, DType dtype,
                     void* target) const override;
  void Prefetch(int64_t sample) const override { data_.Prefetch(sample); }
  int64_t working_bytes() const override { return data_.working_bytes(); }

 private:
  bool Renumbers(int column) const { return !numbers_.empty() && columns()[column].name == "y"; }

  const Dataset& data_;
  std::vector<int32_t> numbers_;  // by the data's own
};

}  // namespace snugfit
