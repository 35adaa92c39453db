#pragma once

#include <memory>
#include <vector>

#include "base/input_file.h"
#include "formats/model_file.h"
#include "snugfit/operators.h"

namespace snugfit {

// Whether the bytes start as an ONNX model does. The format has no signature, so try others first.
bool IsOnnx(const ByteSource& bytes);

// `source` is the file that the bytes are read from, if they are. External data lies beside it,
// and saving checks that it is unchanged.
std::unique_ptr<ModelFile> OpenOnnx(const SharedBytes& bytes,
                                    std::shared_ptr<const InputFile> source);

// By name.
std::vector<OperatorSupport> OnnxOperators();

}  // namespace snugfit
