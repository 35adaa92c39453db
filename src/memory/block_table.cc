#include "memory/block_table.h"

#include <strings.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/atomic_file.h"
#include "base/fail.h"

namespace snugfit {
namespace {

constexpr const char* kRequiredColumns[] = {"id", "lower", "upper", "size"};
constexpr int kMaxTitleRows = 20;

bool IsNamed(const std::string& field, const char* name) {
  return strcasecmp(field.c_str(), name) == 0;
}

bool IsRequired(const std::string& field) {
  return std::ranges::any_of(kRequiredColumns, [&](auto* name) { return IsNamed(field, name); });
}

// Two names are enough, so that a misspelt third can be pointed out.
CsvRow FindHeader(CsvReader& reader) {
  for (int i = 0; i <= kMaxTitleRows; ++i) {
    std::optional<CsvRow> row = reader.Next();
    if (row && std::ranges::count_if(row->fields, IsRequired) >= 2) return *std::move(row);
  }
  Reject("{} has no header: it must start with the column names id,lower,upper,size",
         reader.path());
}

}  // namespace

BlockTable::BlockTable(const std::string& path, int64_t alignment) : path_(path) {
  CsvReader reader(path);
  ReadHeader(reader);
  while (std::optional<CsvRow> row = reader.Next()) AddRow(*std::move(row), alignment);
  RefuseTotalRow();
}

void BlockTable::ReadHeader(CsvReader& reader) {
  header_ = FindHeader(reader);
  const auto find = [&](const char* name) {
    std::optional<size_t> found;
    for (size_t column = 0; column < header_.fields.size(); ++column) {
      if (!IsNamed(header_.fields[column], name)) continue;
      if (found) Reject("{}, line {}: two columns are named '{}'", path_, header_.line, name);
      found = column;
    }
    return found;
  };
  const auto require = [&](const char* name) {
    if (const std::optional<size_t> column = find(name)) return *column;
    Reject("{}, line {}: the header has no column '{}'; it needs id, lower, upper and size", path_,
           header_.line, name);
  };
  id_ = require("id");
  lower_ = require("lower");
  upper_ = require("upper");
  size_ = require("size");
  alignment_ = find("alignment");
  for (size_t column = 0; column < header_.fields.size(); ++column) {
    const std::string& name = header_.fields[column];
    if (!IsRequired(name) && !IsNamed(name, "offset")) other_columns_.push_back(column);
  }
}

void BlockTable::AddRow(CsvRow row, int64_t alignment) {
  if (blocks_.size() == kMaxBlocks) {
    Reject("{}, line {}: at most {} blocks can be planned", path_, row.line, kMaxBlocks);
  }
  if (row.fields.size() > header_.fields.size()) {
    Reject("{}, line {}: the row has {} fields, but the header names {}", path_, row.line,
           row.fields.size(), header_.fields.size());
  }
  const Block block{Number(row, lower_), Number(row, upper_), Number(row, size_)};
  if (block.size < 0) Reject("{}, line {}: size {} is negative", path_, row.line, block.size);
  if (block.upper <= block.lower) {
    Reject("{}, line {}: upper {} must be greater than lower {}, as lifetimes are half-open", path_,
           row.line, block.upper, block.lower);
  }
  // Other planners honour this column, so passing over it would give offsets that only look right.
  if (alignment_ && !row.field(*alignment_).empty()) {
    const int64_t wanted = Number(row, *alignment_);
    if (wanted < 1 || alignment % wanted != 0) {
      Reject("{}, line {}: the block asks for alignment {}, but all offsets are aligned to {}",
             path_, row.line, wanted, alignment);
    }
  }
  blocks_.push_back(block);
  rows_.push_back(std::move(row));
}

void BlockTable::RefuseTotalRow() const {
  if (rows_.size() < 2 || !IsNamed(std::string(rows_.back().field(id_)), "total")) return;
  int64_t sum = 0;
  for (const Block& block : blocks().first(blocks_.size() - 1)) sum = CheckedAdd(sum, block.size);
  if (sum == blocks_.back().size) {
    Reject(
        "{}, line {}: the row is a total of those above; remove it, or rename it if it is a block",
        path_, rows_.back().line);
  }
}

int64_t BlockTable::Number(const CsvRow& row, size_t column) const {
  constexpr size_t kLongestQuote = 40;
  if (const std::optional<int64_t> value = ParseWholeNumber(row.field(column))) return *value;
  Reject("{}, line {}: {} is '{}', but must be a whole number below 2^63 in plain digits", path_,
         row.line, header_.fields[column], row.field(column).substr(0, kLongestQuote));
}

void BlockTable::WriteSolution(const std::string& path, std::span<const int64_t> offsets) const {
  std::string text;
  const auto append = [&](std::vector<std::string> fields, const CsvRow& row, std::string offset) {
    for (const size_t column : other_columns_) fields.emplace_back(row.field(column));
    fields.push_back(std::move(offset));
    text += FormatCsvRow(fields);
  };
  append({std::begin(kRequiredColumns), std::end(kRequiredColumns)}, header_, "offset");
  for (size_t i = 0; i < rows_.size(); ++i) {
    const auto [lower, upper, size] = blocks_[i];
    append({std::string(rows_[i].field(id_)), std::to_string(lower), std::to_string(upper),
            std::to_string(size)},
           rows_[i], std::to_string(offsets[i]));
  }
  AtomicFile file(path);
  file.Write(text);
  file.Commit();
}

}  // namespace snugfit
