#pragma once

#include <string>
#include <vector>

#include "base/byte_source.h"
#include "snugfit/array.h"

namespace snugfit {

// How stored elements become the tensor that the graph uses: they are cast to its type, viewed as
// `shape`, transposed by `permutation`, and then viewed as its shape. Empty keeps their order.
struct Encoding {
  Shape shape;
  std::vector<int> permutation;
};

enum class WeightKind : uint8_t {
  kNone,    // not a weight: a shape, a mask, a statistic, a fixed filter
  kMatrix,  // of a convolution, a dense or a recurrent layer
  kBias,
  kEmbedding,
  kNormalization,  // a scale or a shift
  kSlope,          // of a PReLU
};

// A constant of the graph, and the way back to its place in the file.
struct Parameter {
  static constexpr int kNotInFile = -1;

  std::string name;
  TensorType stored;
  SharedBytes bytes;
  // The format's own number for the stored tensor.
  int origin = kNotInFile;
  // Set once a merged constant has been untied: the nodes of the file that read this copy.
  std::vector<int> readers;
  Encoding encoding;
  WeightKind kind = WeightKind::kNone;
};

}  // namespace snugfit
