#include "base/csv.h"

#include <csv.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/prefix.h"
#include "base/unicode.h"

namespace snugfit {
namespace {

constexpr int64_t kBufferBytes = 64 * kKiB;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

int64_t CountLinesWith(char delimiter, std::string_view text) {
  int64_t lines = 0;
  bool quoted = false;
  bool counted = false;
  for (const char c : text) {
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '\n' || c == '\r') counted = false;
    if (c == delimiter && !std::exchange(counted, true)) ++lines;
  }
  return lines;
}

// The one on the most lines. The comma loses a tie, as it may be a decimal mark.
char ChooseDelimiter(std::string_view text) {
  return std::max({'\t', ';', ','}, [&](char a, char b) {
    return CountLinesWith(a, text) < CountLinesWith(b, text);
  });
}

void DeleteParser(csv_parser* parser) {
  csv_free(parser);
  delete parser;
}

bool LooksLikeFormula(std::string_view field) {
  return field.find_first_of("=+-@\t\r") == 0 && !ParseWholeNumber(field);
}

std::string FormatField(std::string field) {
  if (LooksLikeFormula(field)) field.insert(field.begin(), '\'');
  const bool padded = field.starts_with(' ') || field.ends_with(' ');
  if (!padded && field.find_first_of(",;\t\"\r\n") == std::string::npos) return field;
  std::string quoted(csv_write(nullptr, 0, field.data(), field.size()), '\0');
  csv_write(quoted.data(), quoted.size(), field.data(), field.size());
  return quoted;
}

}  // namespace

CsvReader::CsvReader(std::string path)
    : file_(std::move(path)), parser_(new csv_parser{}, DeleteParser) {
  // Unless strict, a stray quote swallows the rows up to the next one without a word.
  csv_init(parser_.get(), CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  if (const std::string mark = Prefix(file_, 2); mark == "\xFF\xFE" || mark == "\xFE\xFF") {
    utf16_ = mark[0] == '\xFF' ? "UTF-16LE" : "UTF-16BE";
  }
  FillBuffer();
  if (buffer_.starts_with(kByteOrderMark)) buffer_offset_ = kByteOrderMark.size();
  csv_set_delim(parser_.get(), ChooseDelimiter(buffer_));
}

char CsvReader::delimiter() const { return static_cast<char>(csv_get_delim(parser_.get())); }

std::optional<CsvRow> CsvReader::Next() {
  for (bool more = true; more;) {
    row_ = {line_, {}};
    row_ended_ = false;
    while (!row_ended_ && (more = buffer_offset_ < buffer_.size() || FillBuffer())) ParseLine();
    if (!more) Finish();
    while (!row_.fields.empty() && row_.fields.back().empty()) row_.fields.pop_back();
    if (!row_.fields.empty()) return std::move(row_);
  }
  return std::nullopt;
}

bool CsvReader::FillBuffer() {
  buffer_.resize(std::min(kBufferBytes, file_.size() - file_offset_));
  file_.Read(file_offset_, std::as_writable_bytes(std::span(buffer_)));
  file_offset_ += buffer_.size();
  buffer_offset_ = 0;
  if (utf16_ != nullptr && !buffer_.empty()) {
    std::string_view rest = buffer_;
    std::string converted = TakeAsUtf8(rest, utf16_);
    if (converted.empty()) Reject("{}, line {}: it is not valid {}", path(), line_, utf16_);
    file_offset_ -= std::ssize(rest);  // the buffer may end within a character
    buffer_ = std::move(converted);
  }
  if (buffer_.contains('\0')) {
    Reject("{} is a binary file, or UTF-16 without a byte order mark; save it as CSV in UTF-8",
           path());
  }
  return !buffer_.empty();
}

// libcsv neither counts lines nor pauses after a row, so it is given one line at a time.
void CsvReader::ParseLine() {
  const size_t last = std::min(buffer_.find_first_of("\r\n", buffer_offset_), buffer_.size() - 1);
  const std::string_view text(&buffer_[buffer_offset_], last + 1 - buffer_offset_);
  buffer_offset_ = last + 1;
  if (csv_parse(parser_.get(), text.data(), text.size(), AddField, EndRow, this) != text.size()) {
    if (csv_error(parser_.get()) != CSV_EPARSE) throw std::bad_alloc();
    Reject("{}, line {}: a quote is out of place; quote the whole field and double those inside",
           path(), row_.line);
  }
  const bool ends_crlf = after_carriage_return_ && text == "\n";
  after_carriage_return_ = text.ends_with('\r');
  if (after_carriage_return_ || (text.ends_with('\n') && !ends_crlf)) ++line_;
}

void CsvReader::Finish() {
  if (csv_fini(parser_.get(), AddField, EndRow, this) != 0) {
    Reject("{}, line {}: a quote is never closed", path(), row_.line);
  }
}

void CsvReader::AddField(void* text, size_t size, void* reader) {
  const char* begin = static_cast<const char*>(text);
  static_cast<CsvReader*>(reader)->row_.fields.emplace_back(begin, begin + size);
}

void CsvReader::EndRow(int /*terminator*/, void* reader) {
  static_cast<CsvReader*>(reader)->row_ended_ = true;
}

std::optional<int64_t> ParseWholeNumber(std::string_view field) {
  int64_t value = 0;
  const auto [digits_end, error] =
      std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc()) return std::nullopt;
  const std::string_view rest = field.substr(digits_end - field.data());
  const bool zero_fraction =
      rest.find_first_of(".,") == 0 && rest.find_first_not_of('0', 1) == std::string_view::npos;
  const bool may_be_thousands = rest.size() == 4;
  if (rest.empty() || (zero_fraction && !may_be_thousands)) return value;
  return std::nullopt;
}

std::string FormatCsvRow(std::span<const std::string> fields) {
  std::string line;
  for (const std::string& field : fields) {
    if (&field != fields.data()) line += ',';
    line += FormatField(field);
  }
  return line + '\n';
}

}  // namespace snugfit
