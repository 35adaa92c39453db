#pragma once

#include <vector>

#include "formats/model_file.h"
#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {

// A signature, with the inputs and outputs in the order of the subgraph that it calls.
struct EntryPoint {
  int subgraph = 0;
  Signature signature;
};

// The main subgraph comes first, without a name if no signature calls it.
std::vector<EntryPoint> ListEntryPoints(const FlatModel& model);

}  // namespace snugfit::tflite
