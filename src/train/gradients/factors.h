#pragma once

#include "graph/ops/elementwise.h"

// The derivative of a product by one factor is the product of the others. Dividing the whole by
// that factor fails at zero, so zeros are counted apart.

namespace snugfit {

struct Factors {
  Value nonzero;  // the product of the factors that are not zero
  Value zeros;    // how many are
};

inline Factors SplitZeros(Value x) {
  const Value is_zero = Equal(x, Scalar(x, 0));
  return {Select(is_zero, Scalar(x, 1), x), Cast(is_zero, x.dtype())};
}

inline Value ProductOfOthers(const Factors& one, const Factors& all) {
  return Select(Equal(one.zeros, all.zeros), all.nonzero / one.nonzero, Scalar(one.zeros, 0));
}

}  // namespace snugfit
