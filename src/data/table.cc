#include "data/table.h"

#include <cmath>
#include <set>

#include "base/convert.h"
#include "base/csv.h"
#include "base/text.h"
#include "data/decimal.h"
#include "data/label_names.h"

namespace snugfit {
namespace {

constexpr int kMostTitleRows = 20;

// Exactly, or else without regard to case.
std::optional<size_t> FindTableColumn(const CsvRow& header, const std::string& name) {
  auto found = std::ranges::find(header.fields, name);
  if (found == header.fields.end()) {
    found = std::ranges::find(header.fields, Lowercase(name), Lowercase);
  }
  if (found == header.fields.end()) return std::nullopt;
  return found - header.fields.begin();
}

// The rows under the first one that names the label column.
class TableRows {
 public:
  TableRows(const std::string& path, const TableSettings& settings) : reader_(path) {
    CsvRow widest;
    for (int count = 0; count <= kMostTitleRows; ++count) {
      header_ = reader_.Next().value_or(CsvRow{});
      if (header_.fields.size() > widest.fields.size()) widest = header_;
      if (header_.fields.size() > 1 && !settings.label_columns.empty() &&
          FindTableColumn(header_, settings.label_columns[0])) {
        return;
      }
    }
    if (widest.fields.empty()) Reject("{} is empty", path);
    if (settings.label_columns.empty()) {
      Reject("{} is a table, so --label must name the column to predict: {}", path,
             QuoteSome(widest.fields));
    }
    Reject("{} has no header with a column '{}'; line {} has {}", path, settings.label_columns[0],
           widest.line, QuoteSome(widest.fields));
  }

  const CsvRow& header() const { return header_; }
  std::optional<CsvRow> Next() { return reader_.Next(); }
  char delimiter() const { return reader_.delimiter(); }

 private:
  CsvReader reader_;
  CsvRow header_;
};

class TableParser {
 public:
  TableParser(const std::string& path, const TableSettings& settings)
      : path_(path),
        settings_(settings),
        header_(TableRows(path, settings).header()),
        targets_(Find(settings.label_columns)),
        mark_(settings.decimal_mark) {
    const std::vector<size_t> ignored = Find(settings.ignored_columns);
    for (size_t column = 0; column < header_.fields.size(); ++column) {
      // One without a name is a margin, or the index that pandas and R write.
      if (header_.fields[column].empty() || std::ranges::contains(targets_, column) ||
          std::ranges::contains(ignored, column)) {
        continue;
      }
      inputs_.push_back(column);
    }
    FollowFeatureNames();
  }

  NamedArrays Parse() {
    Shape shape = SampleShape();
    const bool has_names = targets_.size() == 1 && LabelsAreNames();
    ArrayWriter x(settings_.sample.dtype);
    ArrayWriter values(DType::kFloat32);
    ArrayWriter whole_values(DType::kInt32);
    LabelWriter names;
    bool all_whole = true;
    int64_t count = 0;
    TableRows rows(path_, settings_);
    for (; const std::optional<CsvRow> row = rows.Next(); ++count) {
      if (row->fields.size() > header_.fields.size()) {
        Reject(
            "{}, line {}: it has {} cells, but the header has {}; a comma within a cell needs "
            "quotes",
            path_, row->line, row->fields.size(), header_.fields.size());
      }
      x.Append(Numbers(*row, inputs_, settings_.sample.dtype));
      if (has_names) {
        AppendName(*row, names);
        continue;
      }
      const std::span<const double> targets = Numbers(*row, targets_, DType::kFloat32);
      all_whole &= std::ranges::all_of(targets, [](double y) { return Holds(DType::kInt32, y); });
      values.Append(targets);
      if (all_whole) whole_values.Append(targets);
    }
    if (count == 0) Reject("{} has no rows under its header, on line {}", path_, header_.line);
    shape.insert(shape.begin(), count);
    StoredArray features = x.Finish(shape);
    features.names = FeatureNames();
    return {{"x", features},
            {"y", has_names
                      ? names.Finish({count})
                      : (all_whole ? whole_values : values).Finish({count, std::ssize(targets_)})}};
  }

 private:
  static bool Holds(DType dtype, double number) {
    if (IsFloat(dtype)) return std::isfinite(static_cast<float>(number));
    return number == std::floor(number) && IsInRange(number, dtype);
  }

  [[noreturn]] void RejectCell(const CsvRow& row, size_t column, std::string_view problem) const {
    const std::string_view cell = row.field(column);
    Reject("{}, line {}, column '{}': {}", path_, row.line, header_.field(column),
           cell.empty() ? "the cell is empty" : Format("'{:.60}' {}", cell, problem));
  }

  std::vector<size_t> Find(const std::vector<std::string>& names) const {
    std::vector<size_t> columns;
    for (const std::string& name : names) {
      const std::optional<size_t> column = FindTableColumn(header_, name);
      if (!column) Reject("{} has no column '{}', only {}", path_, name, QuoteSome(header_.fields));
      if (std::ranges::count(header_.fields, header_.fields[*column]) > 1) {
        Reject("{} has two columns named '{}'", path_, name);
      }
      columns.push_back(*column);
    }
    return columns;
  }

  // Columns that were moved or added since the model was tuned would feed it the wrong numbers.
  void FollowFeatureNames() {
    std::multimap<std::string, size_t> by_name;
    for (const size_t column : inputs_) by_name.emplace(Lowercase(header_.fields[column]), column);
    const auto count = [&](const std::string& name) { return by_name.count(Lowercase(name)); };
    if (std::ranges::none_of(settings_.feature_names, count)) return;
    inputs_.clear();
    for (const std::string& name : settings_.feature_names) {
      if (count(name) != 1) {
        Reject("the model takes a column '{}', and {} has {} of that name for its input", name,
               path_, count(name));
      }
      inputs_.push_back(by_name.find(Lowercase(name))->second);
    }
  }

  std::vector<std::string> InputNames() const {
    std::vector<std::string> names;
    names.reserve(inputs_.size());
    for (const size_t column : inputs_) names.push_back(header_.fields[column]);
    return names;
  }

  // Null if they could not be found again by their names.
  std::shared_ptr<const std::vector<std::string>> FeatureNames() const {
    auto names = std::make_shared<const std::vector<std::string>>(InputNames());
    std::set<std::string> seen;
    const auto is_usable = [&](const std::string& name) {
      return IsStorableName(name) && seen.insert(Lowercase(name)).second;
    };
    return std::ranges::all_of(*names, is_usable) ? names : nullptr;
  }

  Shape SampleShape() const {
    const Shape& shape = settings_.sample.shape;
    if (std::ranges::contains(shape, -1)) return {std::ssize(inputs_)};
    if (ElementCount(shape) == std::ssize(inputs_)) return shape;
    const std::vector<std::string> names = InputNames();
    Reject("the model takes {} numbers, but {} has {} columns beside the label: {}{}",
           ElementCount(shape), path_, names.size(), QuoteSome(names),
           ElementCount(shape) < std::ssize(names) ? "; --ignore leaves one out" : "");
  }

  // Digits and letters may both name classes, but "n/a" among measurements is a mistake.
  bool LabelsAreNames() const {
    bool has_text = false;
    bool has_fractions = false;
    TableRows rows(path_, settings_);
    while (const std::optional<CsvRow> row = rows.Next()) {
      const std::string_view cell = row->field(targets_[0]);
      const bool is_number = ParseDecimal(cell, '.') || ParseDecimal(cell, ',');
      has_text |= !is_number;
      has_fractions |= is_number && cell.find_first_of(".,") != std::string::npos;
    }
    return has_text && !has_fractions;
  }

  void AppendName(const CsvRow& row, LabelWriter& names) const {
    try {
      names.Append(row.field(targets_[0]));
    } catch (const Error& error) {
      Fail(error.code(), "{}, line {}: {}", path_, row.line, error.what());
    }
  }

  // By the first number that can be read in one way only, as 1,5 can and 1,500 cannot.
  std::optional<char> FindDecimalMark() const {
    TableRows rows(path_, settings_);
    while (const std::optional<CsvRow> row = rows.Next()) {
      for (const std::vector<size_t>* columns : {&inputs_, &targets_}) {
        for (const size_t column : *columns) {
          const bool has_point = ParseDecimal(row->field(column), '.').has_value();
          if (has_point != ParseDecimal(row->field(column), ',').has_value()) {
            return has_point ? '.' : ',';
          }
        }
      }
    }
    return std::nullopt;
  }

  double Number(const CsvRow& row, size_t column) {
    const std::string_view cell = row.field(column);
    if (!mark_ && cell.find_first_of(".,") != std::string::npos &&
        (ParseDecimal(cell, '.') || ParseDecimal(cell, ','))) {
      mark_ = FindDecimalMark();
      // Where commas part the cells, points are decimal.
      if (!mark_ && !cell.contains(',') && TableRows(path_, settings_).delimiter() == ',') {
        mark_ = '.';
      }
      if (!mark_) {
        RejectCell(row, column, "may have thousands or decimals; give --decimal point or comma");
      }
    }
    if (const std::optional<double> number = ParseDecimal(cell, mark_.value_or('.')))
      return *number;
    if (ParseDecimal(cell, mark_ == ',' ? '.' : ',')) {
      RejectCell(row, column,
                 Format("is not a number with the decimal mark '{}' of the others", *mark_));
    }
    RejectCell(row, column, "is not a number");
  }

  // Valid until the next call.
  std::span<const double> Numbers(const CsvRow& row, const std::vector<size_t>& columns,
                                  DType dtype) {
    numbers_.clear();
    for (const size_t column : columns) {
      if (Holds(dtype, numbers_.emplace_back(Number(row, column)))) continue;
      RejectCell(row, column, Format("does not fit {}", NameOf(dtype)));
    }
    return numbers_;
  }

  const std::string& path_;
  const TableSettings& settings_;
  CsvRow header_;
  std::vector<size_t> inputs_;
  std::vector<size_t> targets_;
  std::optional<char> mark_;
  std::vector<double> numbers_;
};

}  // namespace

NamedArrays ReadTable(const std::string& path, const TableSettings& settings) {
  return TableParser(path, settings).Parse();
}

}  // namespace snugfit
