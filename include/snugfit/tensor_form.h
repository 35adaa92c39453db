#pragma once

namespace snugfit {

// How the caller holds an input or an output, where that differs from the file.
struct TensorForm {
  bool as_float = false;        // float32, in real values if the file's tensor is quantised
  bool channels_first = false;  // [N, C, H, W] for the file's [N, H, W, C]; other ranks ignore it

  bool operator==(const TensorForm&) const = default;
};

}  // namespace snugfit
