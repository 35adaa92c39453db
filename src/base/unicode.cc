#include "base/unicode.h"

#include <iconv.h>

#include <cstdint>

#include "base/fail.h"

namespace snugfit {
namespace {

std::string Transcode(std::string_view& text, const char* from, const char* to, size_t most_bytes) {
  std::string converted(most_bytes, '\0');
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    Fail(ErrorCode::kSystem, "this system cannot convert text from {}", from);
  }
  char* source = const_cast<char*>(text.data());
  char* target = converted.data();
  size_t unread = text.size();
  iconv(converter, &source, &unread, &target, &most_bytes);
  iconv_close(converter);
  text.remove_prefix(text.size() - unread);
  converted.resize(target - converted.data());
  return converted;
}

}  // namespace

std::string TakeAsUtf8(std::string_view& text, const char* encoding) {
  return Transcode(text, encoding, "UTF-8", 2 * text.size());
}

bool IsUtf8(std::string_view text) {
  Transcode(text, "UTF-8", "UCS-4LE", 4 * text.size());
  return text.empty();
}

}  // namespace snugfit
