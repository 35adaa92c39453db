#pragma once

#include "formats/model_file.h"
#include "formats/tflite/flat_model.h"

namespace snugfit::tflite {

// The file with pooling and a dense layer after a subgraph's first output. They give its only
// output, "logits".
SharedBytes AppendHead(const FlatModel& model, int subgraph, const NewHead& head);

}  // namespace snugfit::tflite
