#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_file.h"

struct csv_parser;

namespace snugfit {

struct CsvRow {
  int64_t line = 0;                 // where it starts, counted from 1
  std::vector<std::string> fields;  // without padding, and without the empty ones at the end

  // Empty past the last field.
  std::string_view field(size_t column) const {
    return column < fields.size() ? fields[column] : std::string_view();
  }
};

// Streams a table as spreadsheets save it: with commas, semicolons or tabs, any line ending, and
// perhaps a byte order mark, which tells UTF-16 from UTF-8.
class CsvReader {
 public:
  explicit CsvReader(std::string path);

  // Skips blank rows.
  std::optional<CsvRow> Next();

  const std::string& path() const { return file_.path(); }
  char delimiter() const;

 private:
  bool FillBuffer();
  void ParseLine();
  void Finish();
  static void AddField(void* text, size_t size, void* reader);
  static void EndRow(int terminator, void* reader);

  InputFile file_;
  std::unique_ptr<csv_parser, void (*)(csv_parser*)> parser_;
  const char* utf16_ = nullptr;  // the encoding, if it is one of those two
  int64_t file_offset_ = 0;
  std::string buffer_;
  size_t buffer_offset_ = 0;
  int64_t line_ = 1;
  bool after_carriage_return_ = false;
  CsvRow row_;
  bool row_ended_ = false;
};

// Digits with an optional minus sign, and perhaps a fraction of zeros. "1.000" is refused, as in
// much of the world it means a thousand.
std::optional<int64_t> ParseWholeNumber(std::string_view field);

// One line, with commas. Text that a spreadsheet would run as a formula gains an apostrophe.
std::string FormatCsvRow(std::span<const std::string> fields);

}  // namespace snugfit
