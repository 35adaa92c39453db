#pragma once

#include <tflite/schema_generated.h>

#include <cstdint>

namespace snugfit::tflite {

// Checks what the FlatBuffers verifier cannot know about a model that it has passed: that indices
// are in range, and that reading every list and name costs no more than a file of `size_bytes`
// could hold.
void ValidateModel(const fb::Model& model, int64_t size_bytes);

}  // namespace snugfit::tflite
