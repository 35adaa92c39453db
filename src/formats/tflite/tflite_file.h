#pragma once

#include <memory>
#include <vector>

#include "base/input_file.h"
#include "formats/model_file.h"
#include "formats/operator_support.h"

namespace snugfit {

// Whether the bytes start as a TFLite or a Circle file does.
bool IsTflite(const ByteSource& bytes);

// `source` is the file that the bytes are read from, if they are. Saving checks that it is
// unchanged.
std::unique_ptr<ModelFile> OpenTflite(SharedBytes bytes, std::shared_ptr<const InputFile> source);

// By name, with Circle's own and the custom codes.
std::vector<OperatorSupport> TfliteOperators();

}  // namespace snugfit
