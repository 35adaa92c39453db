#pragma once

#include <functional>
#include <optional>

#include "graph/ops/elementwise.h"

// Tools for passes that recognise a few nodes and put something better in their place.

namespace snugfit {

// What is known of each value of a graph that is being rewritten.
class Facts {
 public:
  explicit Facts(const Graph& graph);

  // Whether it is computed from parameters alone.
  bool IsConstant(TensorId id) const { return of_[id].constant; }
  bool IsConstant(Value value) const { return IsConstant(value.id()); }
  bool HasOneUse(Value value) const { return of_[value.id()].uses == 1; }
  // Its one element, if that is known and will not be trained.
  std::optional<double> Number(Value value) const { return of_[value.id()].number; }

 private:
  friend class PatternRewriter;

  struct Entry {
    bool constant = false;
    int uses = 0;
    std::optional<double> number;
  };

  void LearnTensors(const Graph& graph);
  void LearnNode(const Graph& graph, const Node& node);
  std::optional<double> Evaluate(const Graph& graph, const Node& node) const;

  std::vector<Entry> of_;
};

// The last node of a possible match. The nodes before it are reached through its inputs.
struct Site {
  const Op& op;
  const Values& inputs;
  const Facts& facts;
};

// Gives the value to use instead of the site's output, or nothing.
using Pattern = std::function<std::optional<Value>(const Site&)>;

// Offers `pattern` each node that has one float32 output, in order.
void RewritePattern(Graph& graph, const Pattern& pattern);

// For a computed value. The reference lasts until a node is added.
const Node& ProducerOf(Value value);

// For a replacement that takes `constant` over from a node of another origin. Saving a copy of a
// merged constant has to know which node of the file reads it.
void KeepReader(Value constant, const NodeOrigin& reader);

struct Operands {
  Value a;
  Value b;
};

// The operands of such an operator, or nothing for another.
std::optional<Value> MatchUnary(UnaryKind kind, Value value);
std::optional<Operands> MatchBinary(BinaryKind kind, Value value);
std::optional<Operands> MatchBinary(BinaryKind kind, const Site& site);

// Tries `match(a, b)`, then `match(b, a)`. It returns an optional.
template <class Match>
auto EitherWay(const std::optional<Operands>& operands, const Match& match)
    -> decltype(match(operands->a, operands->b)) {
  if (!operands) return std::nullopt;
  auto found = match(operands->a, operands->b);
  return found ? found : match(operands->b, operands->a);
}

struct Scaled {
  Value value;
  double factor = 1;
};

// Looks through multiplications and divisions by known numbers.
Scaled StripFactors(Value value, const Facts& facts);

// Whether `vector` is a constant with an element for each channel of `x`, and no more.
bool IsChannelVector(Value vector, Value x, const Facts& facts);

Value WithoutReshape(Value x);

}  // namespace snugfit
