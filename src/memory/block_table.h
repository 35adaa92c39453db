#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/csv.h"
#include "snugfit/allocation.h"

namespace snugfit {

// An allocation problem as a CSV file holds it, with the text that goes back into its solution.
class BlockTable {
 public:
  // Refuses rows that ask for an alignment which `alignment` does not provide.
  BlockTable(const std::string& path, int64_t alignment);

  std::span<const Block> blocks() const { return blocks_; }
  // id, lower, upper and size, then the user's other columns, then the offset.
  void WriteSolution(const std::string& path, std::span<const int64_t> offsets) const;

 private:
  void ReadHeader(CsvReader& reader);
  void AddRow(CsvRow row, int64_t alignment);
  void RefuseTotalRow() const;
  int64_t Number(const CsvRow& row, size_t column) const;

  std::string path_;
  CsvRow header_;
  size_t id_ = 0, lower_ = 0, upper_ = 0, size_ = 0;  // columns
  std::optional<size_t> alignment_;
  std::vector<size_t> other_columns_;
  std::vector<CsvRow> rows_;
  std::vector<Block> blocks_;
};

}  // namespace snugfit
