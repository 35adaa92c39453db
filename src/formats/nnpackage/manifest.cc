#include "formats/nnpackage/manifest.h"

#include <cstdio>
#include <nlohmann/json.hpp>

#include "base/arithmetic.h"

namespace snugfit::nnpackage {
namespace {

using nlohmann::json;

constexpr size_t kMaxModels = 256;  // each is held open

// By reference, since copying a value recurses as deep as it is nested.
const json::array_t& ListAt(const json& object, const char* key) {
  static const json::array_t none;
  return object.contains(key) ? object[key].get_ref<const json::array_t&>() : none;
}

// "model:subgraph:position"
Port ParsePort(const json& value, size_t models) {
  const auto& text = value.get_ref<const std::string&>();
  Port port;
  int subgraph = 0;
  int used = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths bar an overflow
  if (std::sscanf(text.c_str(), "%8d:%8d:%8d%n", &port.model, &subgraph, &port.position, &used) !=
          3 ||
      used != std::ssize(text) || port.model < 0 || port.model >= models || port.position < 0) {
    Reject("'{}' in its manifest is not model:subgraph:position for one of {} models", text,
           models);
  }
  if (subgraph != 0) Reject("'{}' in its manifest names a subgraph other than the main one", text);
  return port;
}

Manifest ReadManifest(const json& root) {
  Manifest manifest;
  for (const json& path : ListAt(root, "models"))
    manifest.models.push_back(path.get<std::string>());
  const size_t models = manifest.models.size();
  if (models == 0 || models > kMaxModels) {
    Reject("its manifest lists {} models, but must list 1 to {}", models, kMaxModels);
  }
  const json::array_t& configs = ListAt(root, "configs");
  if (!configs.empty()) manifest.config = configs[0].get<std::string>();
  for (const json& port : ListAt(root, "pkg-inputs"))
    manifest.inputs.push_back(ParsePort(port, models));
  for (const json& port : ListAt(root, "pkg-outputs"))
    manifest.outputs.push_back(ParsePort(port, models));
  for (const json& edge : ListAt(root, "model-connect")) {
    const Port source = ParsePort(edge.at("from"), models);
    for (const json& target : ListAt(edge, "to")) {
      const Port port = ParsePort(target, models);
      if (!manifest.sources.emplace(port, source).second ||
          std::ranges::contains(manifest.inputs, port)) {
        Reject("its manifest feeds input {} of model {} twice", port.position, port.model);
      }
    }
  }
  if (manifest.outputs.empty() && !manifest.sources.empty()) {
    Reject("its manifest connects models, but has no pkg-outputs");
  }
  return manifest;
}

}  // namespace

Manifest ParseManifest(const ByteSource& source) {
  if (source.size() > kMiB) Reject("its manifest has {} bytes; the limit is 1 MiB", source.size());
  std::string text(source.size(), '\0');
  source.Read(0, std::as_writable_bytes(std::span(text)));
  try {
    return ReadManifest(json::parse(text, nullptr, true, /*ignore_comments=*/true));
  } catch (const json::exception& error) {
    Reject("its manifest is malformed: {}", error.what());
  }
}

}  // namespace snugfit::nnpackage
