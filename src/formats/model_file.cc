#include "formats/model_file.h"

#include "base/fail.h"
#include "base/input_file.h"
#include "formats/onnx/onnx_file.h"
#include "formats/tflite/tflite_file.h"

namespace snugfit {
namespace {

// `source` is the file that `bytes` are, or null for a caller's buffer.
std::unique_ptr<ModelFile> OpenByContent(SharedBytes bytes,
                                         std::shared_ptr<const InputFile> source) {
  const std::string name = source ? source->path() : "the model";
  try {
    if (bytes->size() == 0) Reject("it is empty");
    if (IsTflite(*bytes)) return OpenTflite(std::move(bytes), std::move(source));
    if (IsOnnx(*bytes)) return OpenOnnx(bytes, std::move(source));
    Reject("it is not a TFLite, Circle or ONNX model");
  } catch (const Error& error) {
    Fail(error.code(), "cannot load {}: {}", name, error.what());
  }
}

}  // namespace

std::unique_ptr<ModelFile> OpenModelFile(const std::string& path) {
  const auto file = std::make_shared<const InputFile>(path);
  return OpenByContent(file, file);
}

std::unique_ptr<ModelFile> OpenModelFile(SharedBytes bytes) {
  return OpenByContent(std::move(bytes), nullptr);
}

}  // namespace snugfit
