#include "snugfit/data_files.h"

#include <filesystem>

#include "api/import.h"
#include "base/fail.h"
#include "base/text.h"
#include "data/pictures/picture_dataset.h"
#include "data/pictures/picture_file.h"
#include "data/stored_dataset.h"
#include "data/table.h"

namespace snugfit {
namespace {

constexpr int kMostDecoders = 4;

const TensorInfo& LoneInput(const Model& model, std::string_view data) {
  if (model.inputs().size() != 1) {
    Reject("{} can feed a model with one input, but this one has {}: {}", data,
           model.inputs().size(), ListNames(model.inputs()));
  }
  return model.inputs()[0];
}

PictureForm PictureFormOf(const TensorInfo& input, const Shape& shape, bool is_onnx) {
  const auto is_channels = [](int64_t size) { return size == 1 || size == 3; };
  if (shape.size() == 3 && shape[0] == 1) return {shape[1], shape[2], 1};
  if (shape.size() != 4 || shape[0] != 1 || (!is_channels(shape[1]) && !is_channels(shape[3]))) {
    Reject("input '{}' is {}, which is not one picture with 1 or 3 channels", input.name,
           ToString(shape));
  }
  if (is_channels(shape[1]) && (is_onnx || !is_channels(shape[3]))) {
    return {shape[2], shape[3], shape[1], /*channels_first=*/true};
  }
  return {shape[1], shape[2], shape[3]};
}

// A wrong guess would train a wrong model without a word.
std::optional<PixelScaling> ChooseScaling(const Model& model, const DataOptions& options) {
  const TensorInfo& input = model.inputs()[0];
  const bool takes_bytes = input.type.dtype == DType::kUint8;
  if (!IsFloat(input.type.dtype) && input.quantization.empty()) {
    if (!options.pixels || options.pixels == PixelScaling{{0}, {1}}) return std::nullopt;
    Reject("input '{}' takes plain {}, so its pixels cannot be scaled", input.name,
           NameOf(input.type.dtype));
  }
  if (options.pixels) return options.pixels;
  std::optional<PixelScaling> scaling = model.pixel_scaling();
  if (scaling || takes_bytes) return scaling;
  Fail(ErrorCode::kNeedsInput,
       "the model does not say how its pixels are scaled; give --pixels 0..255, 0..1, -1..1 or "
       "imagenet, whichever it was trained with");
}

PictureSettings PictureSettingsFor(const Model& model, const DataOptions& options) {
  const TensorInfo& input = LoneInput(model, "pictures");
  const Shape shape = ResolveShapes(model, options.shapes)[0];
  return {PictureFormOf(input, shape, model.format() == "onnx"),
          {shape.begin() + 1, shape.end()},
          ChooseScaling(model, options),
          options.flip,
          options.crop,
          std::min(ThreadsOf({.threads = options.threads}), kMostDecoders)};
}

TableSettings TableSettingsFor(const Model& model, const DataOptions& options) {
  const TensorInfo& input = LoneInput(model, "a table");
  Shape shape = GivenShape(model, 0, options.shapes).value_or(input.type.shape);
  if (!shape.empty() && shape[0] < 0) shape[0] = 1;
  const bool takes_reals = IsFloat(input.type.dtype) || !input.quantization.empty();
  if (options.decimal_mark.value_or('.') != '.' && options.decimal_mark != ',') {
    Reject("a decimal mark is a point or a comma");
  }
  return {options.label_columns,
          options.ignored_columns,
          options.decimal_mark,
          {takes_reals ? DType::kFloat32 : input.type.dtype, shape},
          model.feature_names()};
}

bool IsTable(const std::string& path, const DataOptions& options) {
  const std::string extension = Lowercase(std::filesystem::path(path).extension().string());
  if (extension == ".csv" || extension == ".tsv") return true;
  return !options.label_columns.empty() && !IsArrayFile(path);
}

}  // namespace

bool IsPicture(const std::string& path) {
  std::error_code missing;  // opening it reports that
  return std::filesystem::is_regular_file(path, missing) && HasPictureMagic(path);
}

std::unique_ptr<Dataset> OpenDataset(const std::string& path, const Model& model,
                                     const DataOptions& options) {
  std::error_code missing;  // opening it reports that
  const bool has_pictures = std::filesystem::is_directory(path, missing) || IsPicture(path);
  const bool is_table = !has_pictures && IsTable(path, options);
  if (options.labels_path && (has_pictures || is_table)) {
    Reject("{} has its own labels; a file of labels goes with an .npy or IDX file{}", path,
           is_table ? ", and --label names a column" : "");
  }
  if (!is_table && (!options.label_columns.empty() || !options.ignored_columns.empty())) {
    Reject("{} is not a table, so it has no columns to name", path);
  }
  if (has_pictures) return OpenPictures(path, PictureSettingsFor(model, options));
  if (options.pixels || options.flip || options.crop) {
    Reject("{} is not a picture or a folder of them, so it cannot be scaled, flipped or cropped",
           path);
  }
  if (is_table) return MakeStoredDataset(ReadTable(path, TableSettingsFor(model, options)));
  return OpenDataset(path, options.labels_path);
}

}  // namespace snugfit
