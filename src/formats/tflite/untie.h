#pragma once

#include <span>

#include "formats/tflite/model_editor.h"

namespace snugfit::tflite {

// Returns a tensor with the content of `constant` that the operators numbered `readers` use, and
// nothing else does: `constant` itself if that is so already, or else a copy wired in its place.
// Operators that only convert or rearrange it on the way to them are copied too.
Place Untie(ModelEditor& editor, Place constant, std::span<const int> readers);

}  // namespace snugfit::tflite
