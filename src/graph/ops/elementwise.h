#pragma once

#include <limits>

#include "graph/graph.h"

namespace snugfit {

// "Floats" are float32 and float64. Nothing computes in float16: cast it first.
enum class UnaryKind : uint8_t {
  // Floats and integers.
  kNeg,
  kAbs,
  kSign,
  // Floats.
  kFloor,
  kCeil,
  kRound,  // ties to even
  kSqrt,
  kRsqrt,
  kReciprocal,
  kExp,
  kExpm1,
  kLog,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kErf,
  kSigmoid,
  kSoftplus,
  kHardSwish,
  kSilu,
  kGelu,
  kGeluTanh,
  // Integers, bit by bit, and bool.
  kNot,
};

// Integers wrap around, and dividing one by zero is an error at run time.
enum class BinaryKind : uint8_t {
  // Floats and integers.
  kAdd,
  kSub,
  kMul,
  kDiv,  // integers round toward zero
  kFloorDiv,
  kFloorMod,  // has the sign of the divisor
  kTruncMod,  // has the sign of the dividend
  kPow,
  kMin,  // NaN if either operand is, as is kMax
  kMax,
  kPRelu,  // a < 0 ? a * b : a
  // Floats.
  kAtan2,
  // Floats, integers and bool, giving bool. Swap the operands for "greater".
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  // Integers, bit by bit, and bool.
  kAnd,
  kOr,
  kXor,
  // Integers. A count that is negative, or not below the width, shifts every bit out.
  kShiftLeft,
  kShiftRight,  // keeps the sign
};

constexpr bool IsComparison(BinaryKind kind) {
  return kind >= BinaryKind::kEqual && kind <= BinaryKind::kLessEqual;
}

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

namespace op {

struct Unary {
  UnaryKind kind = UnaryKind::kNeg;

  std::string Name() const;
  Types Infer(const Types& inputs) const;
};

// (dy, y or x) -> dx, for the activation functions. It reads y where the derivative follows from
// it, as the next layer usually keeps y anyway.
struct UnaryGrad {
  UnaryKind kind = UnaryKind::kNeg;

  bool ReadsOutput() const;
  std::string Name() const { return Unary{kind}.Name() + " gradient"; }
  Types Infer(const Types& inputs) const;
};

// ReLU, ReLU6 and their kin.
struct Clamp {
  float low = -kInfinity;
  float high = kInfinity;
  // For the end of a number format's range: a value beyond it keeps a gradient that brings it back.
  bool lets_return = false;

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

// (bool condition, a, b) -> a where it holds, else b. One rank; axes of size 1 broadcast.
struct Select {
  std::string Name() const { return "select"; }
  Types Infer(const Types& inputs) const;
};

struct Cast {
  DType dtype = DType::kFloat32;

  std::string Name() const { return "cast"; }
  Types Infer(const Types& inputs) const;
};

}  // namespace op

Value Unary(UnaryKind kind, Value x);
Value Clamp(Value x, float low, float high = kInfinity);  // floats and integers
// These two broadcast as NumPy does. `a` and `b` have one type.
Value Binary(BinaryKind kind, Value a, Value b);
Value Select(Value condition, Value a, Value b);
Value Cast(Value x, DType dtype);

// A constant scalar of the type of `like`.
Value Scalar(Value like, double number);
// Likewise, repeated to `shape`.
Value Full(Value like, const Shape& shape, double number);

Value IsNan(Value x);
Value LeakyRelu(Value x, double slope);
Value Elu(Value x, double alpha = 1);                     // x > 0 ? x : alpha * (exp(x) - 1)
Value HardSigmoid(Value x, double slope, double offset);  // slope * x + offset, within [0, 1]

inline Value operator-(Value x) { return Unary(UnaryKind::kNeg, x); }
inline Value operator+(Value a, Value b) { return Binary(BinaryKind::kAdd, a, b); }
inline Value operator-(Value a, Value b) { return Binary(BinaryKind::kSub, a, b); }
inline Value operator*(Value a, Value b) { return Binary(BinaryKind::kMul, a, b); }
inline Value operator/(Value a, Value b) { return Binary(BinaryKind::kDiv, a, b); }
inline Value Less(Value a, Value b) { return Binary(BinaryKind::kLess, a, b); }
inline Value Equal(Value a, Value b) { return Binary(BinaryKind::kEqual, a, b); }
inline Value operator+(Value a, double b) { return b == 0 ? a : a + Scalar(a, b); }
inline Value operator-(double a, Value b) { return Scalar(b, a) - b; }
inline Value operator*(Value a, double b) { return b == 1 ? a : a * Scalar(a, b); }

}  // namespace snugfit
