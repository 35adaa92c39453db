#pragma once

#include "formats/model_file.h"
#include "formats/onnx/editor.h"
#include "formats/onnx/side_files.h"

namespace snugfit::onnx {

// Given a location, all external data moves into one new side file of that name.
EditedModel ApplyEdits(const Model& model, std::span<const WeightEdit> edits,
                       std::string location = "");

// External data goes to one side file, `path` + ".data". Wherever a crash stops this, `path` and
// the side file it names belong together, and so do the original and its side files.
void SaveModel(const Model& model, const SideFiles& side_files, std::span<const WeightEdit> edits,
               const std::string& path);

}  // namespace snugfit::onnx
