#pragma once

#include <optional>

#include "snugfit/dataset.h"
#include "snugfit/model.h"
#include "train/loss.h"

// Which array of a dataset goes with which input or output of a model, and in what shape.

namespace snugfit {

// For each input, the column of its name, or "x" for the one input that has none. Throws otherwise.
std::vector<int> InputColumns(const Model& model, const Dataset& data);

// For each output, the column of its name or "y", if there is one. Throws if no output has one.
std::vector<std::optional<int>> TargetColumns(const Model& model, const Dataset& data);

// The shape of `input` for one sample of `column`.
Shape InputShapeOf(const Dataset::Column& column, const TensorInfo& input);

// Whether `column` holds labels or values for an output of this shape. `channels_first` says where
// to look for the classes of an image if two axes would do.
TargetForm TargetFormOf(const Dataset::Column& column, const std::string& output,
                        const Shape& shape, bool channels_first);

// Whether the shapes are the same once their axes of size 1 are left out.
bool SameButForOnes(std::span<const int64_t> a, std::span<const int64_t> b);

}  // namespace snugfit
