#pragma once

#include "backends/cpu/kernels/sink.h"

// Products of two matrices that both change from call to call, on the GEMM core.

namespace snugfit::cpu {

// A matrix in place: rows that lie `stride` apart, or the transpose of such.
struct Matrix {
  const float* data;
  int64_t stride;
  bool transposed = false;

  Matrix Transposed() const { return {data, stride, !transposed}; }
  // From that row and column on.
  Matrix At(int64_t row, int64_t column) const {
    return {data + (transposed ? column * stride + row : row * stride + column), stride,
            transposed};
  }
};

// Of [rows, depth] times [depth, columns].
struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;

  double Work() const;  // see Task::work
  int64_t ScratchFloats() const;
};

// Packs `b` into `scratch`, a panel at a time. The sink has no mask.
void Multiply(const ProductSize& size, const Matrix& a, const Matrix& b, const Sink& sink,
              float* scratch);

}  // namespace snugfit::cpu
