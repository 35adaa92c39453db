#include "base/arithmetic.h"
#include "formats/layers/arrange.h"
#include "formats/tflite/operators.h"
#include "graph/ops/checks.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/movement.h"

namespace snugfit::tflite {
namespace {

// Words of 32 bits are held in uint64, where their products fit.
Value Low(Value x) { return Binary(BinaryKind::kAnd, x, Scalar(x, 0xFFFF'FFFF)); }
Value High(Value x) { return Binary(BinaryKind::kShiftRight, x, Scalar(x, 32)); }
Value Xor(Value a, Value b) { return Binary(BinaryKind::kXor, a, b); }

// The Philox-4x32-10 generator of Salmon and others, for many counters at once.
Values Philox(Values counter, Values key) {
  for (int round = 0; round < 10; ++round) {
    const Value first = counter[0] * 0xD251'1F53;
    const Value second = counter[2] * 0xCD9E'8D57;
    counter = {Xor(High(second), Xor(counter[1], key[0])), Low(second),
               Xor(High(first), Xor(counter[3], key[1])), Low(first)};
    key = {Low(key[0] + 0x9E37'79B9), Low(key[1] + 0xBB67'AE85)};
  }
  return counter;
}

// TensorFlow's numbers: it scrambles the seeds under a fixed key, and then counts up.
Value StatelessUniform(const Operation& op) {
  constexpr double kMantissas = 1 << 23;
  const Shape shape = op.Integers(0);
  const int64_t count = ElementCount(shape);
  RequireDomain({op.Input(1).type()}, Domain::kIntegers);
  const Value seeds = Cast(Reshape(op.Input(1), {2}), DType::kUint64);
  const Value a = Take(seeds, 0, 0);
  const Value b = Take(seeds, 0, 1);
  const Values mixed =
      Philox({Low(a), High(a), Low(b), High(b)}, {Scalar(a, 0x3EC8'F720), Scalar(a, 0x0246'1E29)});

  const Value blocks = Cast(Iota(op.graph(), CeilDiv(count, 4)), DType::kUint64);
  const Values words =
      Philox({Low(blocks), High(blocks), mixed[2], mixed[3]}, {mixed[0], mixed[1]});
  const Value bits = Slice(Reshape(Stack(words, 1), {-1}), 0, {0, count});
  const Value mantissas = Binary(BinaryKind::kAnd, bits, Scalar(bits, kMantissas - 1));
  return Reshape(Cast(mantissas, DType::kFloat32) * (1 / kMantissas), shape);
}

constexpr OperatorRule kRandomRules[] = {
    {fb::Builtin::CUSTOM, StatelessUniform, kNoGradient, "StatelessRandomUniform"},
};

}  // namespace

OperatorRules RandomRules() { return kRandomRules; }

}  // namespace snugfit::tflite
