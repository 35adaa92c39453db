#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/byte_source.h"

namespace snugfit::nnpackage {

inline constexpr const char* kManifestPath = "metadata/MANIFEST";

// An input or an output of one model's main subgraph.
struct Port {
  int model = 0;
  int position = 0;

  bool operator==(const Port&) const = default;
  bool operator<(const Port& other) const {
    return std::pair(model, position) < std::pair(other.model, other.position);
  }
};

// Every port names one of the models.
struct Manifest {
  std::vector<std::string> models;  // paths from the package's folder
  std::string config;               // a path from its metadata folder, or empty
  // Empty where the first model stands for the package.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<Port, Port> sources;  // for an input, the output that feeds it
};

Manifest ParseManifest(const ByteSource& text);

}  // namespace snugfit::nnpackage
