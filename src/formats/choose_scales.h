#pragma once

#include "graph/quantized_tensors.h"

namespace snugfit {

// The finest quantisation that holds these bounds, one for each channel, in the scheme of `like`.
Quantization ChooseScales(const QuantizedTensor& like, const std::vector<Bounds>& bounds);

// That of a bias, for an input of this scale.
Quantization BiasScales(float input_scale, const Quantization& weights);

// A constant in the scheme of `like` that holds float32 `reals`, which may have another shape.
QuantizedTensor QuantizeLike(const QuantizedTensor& like, const Shape& shape,
                             const SharedBytes& reals);

}  // namespace snugfit
