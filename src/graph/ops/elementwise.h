#pragma once

#include <limits>

#include "graph/graph.h"

namespace snugfit {

enum class UnaryKind : uint8_t { kNeg, kSqrt, kLog, kSigmoid, kTanh, kSoftplus, kHardSwish };
enum class BinaryKind : uint8_t { kAdd, kSub, kMul };

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

namespace op {

struct Unary {
  UnaryKind kind = UnaryKind::kNeg;

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

// (dy, y or x) -> dx. It reads y where the derivative follows from it, as the next layer
// usually keeps y anyway.
struct UnaryGrad {
  UnaryKind kind = UnaryKind::kNeg;

  bool ReadsOutput() const;
  std::string Name() const { return Unary{kind}.Name() + " gradient"; }
  Types Infer(const Types& inputs) const { return {inputs[0]}; }
};

// ReLU, ReLU6 and their kin.
struct Clamp {
  float low = -kInfinity;
  float high = kInfinity;

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

// y -> whether low < y < high: all that a clamp's gradient needs. A backend may keep it as bits.
struct ClampMask {
  Clamp clamp;

  std::string Name() const { return "mask"; }
  Types Infer(const Types& inputs) const { return {{DType::kBool, inputs[0].shape}}; }
};

// (dy, a ClampMask) -> dy where the mask is set, else 0.
struct ApplyMask {
  std::string Name() const { return "apply mask"; }
  Types Infer(const Types& inputs) const { return {inputs[0]}; }
};

// The operands have one type and one rank. Axes of size 1 broadcast.
struct Binary {
  BinaryKind kind = BinaryKind::kAdd;

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

struct Cast {
  DType dtype = DType::kFloat32;

  std::string Name() const { return "cast"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

Value Unary(UnaryKind kind, Value x);
Value Clamp(Value x, float low, float high = kInfinity);
Value Binary(BinaryKind kind, Value a, Value b);  // broadcasts as NumPy does
Value Cast(Value x, DType dtype);

// A constant scalar of the type of `like`.
Value Scalar(Value like, double number);

inline Value operator-(Value x) { return Unary(UnaryKind::kNeg, x); }
inline Value operator+(Value a, Value b) { return Binary(BinaryKind::kAdd, a, b); }
inline Value operator-(Value a, Value b) { return Binary(BinaryKind::kSub, a, b); }
inline Value operator*(Value a, Value b) { return Binary(BinaryKind::kMul, a, b); }
inline Value operator+(Value a, double b) { return b == 0 ? a : a + Scalar(a, b); }
inline Value operator-(double a, Value b) { return Scalar(b, a) - b; }
inline Value operator*(Value a, double b) { return b == 1 ? a : a * Scalar(a, b); }

}  // namespace snugfit
