#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace snugfit {

// Changes to a TFLite or Circle file, or to an nnpackage's first model, beside its weights.
struct SaveOptions {
  // Writes one Circle file, also for a TFLite file or a package of one model.
  bool as_circle = false;
  // Entries to add, or to replace by name.
  std::map<std::string, std::vector<std::byte>> metadata;

  bool empty() const { return !as_circle && metadata.empty(); }
};

}  // namespace snugfit
