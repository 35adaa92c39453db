#include "formats/nnpackage/settings.h"

#include "base/arithmetic.h"

namespace snugfit::nnpackage {
namespace {

std::string Trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  const size_t begin = text.find_first_not_of(kBlanks);
  if (begin == std::string_view::npos) return "";
  return std::string(text.substr(begin, text.find_last_not_of(kBlanks) + 1 - begin));
}

}  // namespace

std::map<std::string, std::string> ParseSettings(const ByteSource& file) {
  if (file.size() > kMiB) Reject("its configuration has {} bytes; the limit is 1 MiB", file.size());
  std::string text(file.size(), '\0');
  file.Read(0, std::as_writable_bytes(std::span(text)));
  std::map<std::string, std::string> settings;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find('\n', begin), text.size());
    std::string_view line = std::string_view(text).substr(begin, end - begin);
    line = line.substr(0, line.find('#'));
    if (const size_t equals = line.find('='); equals != std::string_view::npos) {
      settings[Trimmed(line.substr(0, equals))] = Trimmed(line.substr(equals + 1));
    }
    begin = end + 1;
  }
  return settings;
}

}  // namespace snugfit::nnpackage
