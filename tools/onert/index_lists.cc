#include "index_lists.h"

#include <nlohmann/json.hpp>

#include "program.h"

namespace snugfit::tools {
namespace {

using nlohmann::json;

int32_t CountIn(const json& value) {
  return static_cast<int32_t>(
      ParseNumber(value.dump(), 0, std::numeric_limits<int32_t>::max(), /*whole=*/true));
}

Dims DimsIn(const json& value) {
  if (!value.is_array()) throw UsageError(value.dump() + " is not a shape, as [1, 2] is");
  Dims dims(value.size());
  std::ranges::transform(value, dims.begin(), CountIn);
  return dims;
}

template <class Value>
std::map<uint32_t, Value> ParsePairs(const std::string& text, Value (*read)(const json&)) {
  const json list = json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!list.is_array() || list.size() % 2 != 0) {
    throw UsageError("'" + text + "' is not a JSON list of indices, each followed by its value");
  }
  std::map<uint32_t, Value> values;
  for (size_t i = 0; i < list.size(); i += 2) values[CountIn(list[i])] = read(list[i + 1]);
  return values;
}

}  // namespace

std::map<uint32_t, Dims> ParseShapes(const std::string& text) { return ParsePairs(text, DimsIn); }
std::map<uint32_t, int32_t> ParseSizes(const std::string& text) {
  return ParsePairs(text, CountIn);
}

}  // namespace snugfit::tools
