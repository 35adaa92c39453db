#include "formats/model_file.h"

#include <filesystem>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/input_file.h"
#include "formats/nnpackage/package.h"
#include "formats/onnx/onnx_file.h"
#include "formats/tflite/tflite_file.h"

namespace snugfit {
namespace {

// `source` is the file that `bytes` are, or null for a caller's buffer.
std::unique_ptr<ModelFile> OpenByContent(const SharedBytes& bytes,
                                         const std::shared_ptr<const InputFile>& source) {
  if (bytes->size() == 0) Reject("it is empty");
  if (IsTflite(*bytes)) return std::make_unique<TfliteFile>(bytes, source);
  if (IsOnnx(*bytes)) return OpenOnnx(bytes, source);
  Reject("it is not a TFLite, Circle or ONNX model");
}

std::unique_ptr<ModelFile> Load(std::string_view name,
                                const std::function<std::unique_ptr<ModelFile>()>& open) {
  try {
    return open();
  } catch (const Error& error) {
    Fail(error.code(), "cannot load {}: {}", name, error.what());
  }
}

}  // namespace

std::unique_ptr<ModelFile> ModelFile::WithOperator(const std::string& code,
                                                   const CustomOperator& /*definition*/) const {
  Reject("custom operator '{}' needs a TFLite or Circle model, and this is {}", code, format());
}

std::unique_ptr<ModelFile> ModelFile::Converted(const SaveOptions& /*options*/) const {
  Reject("an {} model is saved as it came, and not as Circle or with its metadata", format());
}

void ModelFile::RequireWritable(const std::string& path) const { AtomicFile trial(path); }

std::unique_ptr<ModelFile> OpenModelFile(const std::string& path) {
  std::error_code missing;  // opening it reports that
  if (std::filesystem::is_directory(path, missing))
    return Load(path, [&] { return OpenNnpackage(path); });
  const auto file = std::make_shared<const InputFile>(path);
  return Load(path, [&] { return OpenByContent(file, file); });
}

std::vector<OperatorSupport> SupportedOperators(std::string_view format) {
  if (format == "onnx") return OnnxOperators();
  if (format != "tflite" && format != "circle") Reject("there is no format '{}'", format);
  return TfliteOperators();
}

std::unique_ptr<ModelFile> OpenModelFile(SharedBytes bytes) {
  return Load("the model", [&] { return OpenByContent(bytes, nullptr); });
}

}  // namespace snugfit
