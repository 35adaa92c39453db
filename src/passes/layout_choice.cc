#include "passes/layout_choice.h"

#include <numeric>

#include "graph/ops/movement.h"
#include "passes/layout_rules.h"
#include "passes/pattern.h"

namespace snugfit {
namespace {

using Order = std::vector<int>;

// Both keep the pass linear. Real graphs need three views and two candidates.
constexpr size_t kMaxViews = 6;
constexpr size_t kMaxCandidates = 4;

constexpr int kOutside = -1;  // stands for a node, for the graph's inputs and outputs

// The way of a tensor from the node that computes it, through reshapes and transposes, to a reader.
struct Link {
  int writer;
  int reader;
  TensorId written;
  TensorId read;
  std::vector<const Node*> views;  // from the reader back
};

class Chooser {
 public:
  explicit Chooser(const Graph& graph)
      : graph_(graph),
        facts_(graph),
        parents_(graph.nodes.size()),
        links_(graph.nodes.size()),
        orders_(graph.nodes.size()) {
    JoinStretches();
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      if (IsView(node)) continue;
      for (const TensorId input : graph.nodes[node].inputs) AddLink(input, node);
    }
    for (const TensorId output : graph.outputs) AddLink(output, kOutside);
  }

  std::vector<Order> Choose() && {
    for (int node = 0; node < std::ssize(orders_); ++node) {
      if (Stretch(node) == node) ChooseFor(node);
      orders_[node] = orders_[Stretch(node)];
    }
    return std::move(orders_);
  }

 private:
  bool IsView(int node) const {
    if (node == kOutside) return false;
    const Op& op = graph_.nodes[node].op;
    return op.As<op::Transpose>() != nullptr || op.As<op::Reshape>() != nullptr;
  }

  // Constants stay as they are: a reader that needs one transposed gets it for nothing.
  bool IsFree(int node) const {
    return node != kOutside && AllLayoutRules().Find(graph_.nodes[node].op) != nullptr &&
           !facts_.IsConstant(graph_.nodes[node].outputs[0]);
  }

  // A stretch is named by its first node.
  int Stretch(int node) {
    if (node == kOutside) return node;
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  void JoinStretches() {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (int node = 0; node < std::ssize(parents_); ++node) {
      for (const TensorId input : graph_.nodes[node].inputs) {
        const int writer = graph_.tensors[input].producer;
        if (!IsFree(node) || !IsFree(writer)) continue;
        const auto [first, second] = std::minmax({Stretch(node), Stretch(writer)});
        parents_[second] = first;
      }
    }
  }

  void AddLink(TensorId read, int reader) {
    if (facts_.IsConstant(read)) return;
    Link link{graph_.tensors[read].producer, Stretch(reader), read, read};
    while (IsView(link.writer) && link.views.size() < kMaxViews) {
      link.views.push_back(&graph_.nodes[link.writer]);
      link.written = link.views.back()->inputs[0];
      link.writer = graph_.tensors[link.written].producer;
    }
    link.writer = Stretch(link.writer);
    if (link.writer == link.reader && link.views.empty()) return;
    if (IsFree(link.reader)) links_[link.reader].push_back(link);
    if (IsFree(link.writer) && link.writer != link.reader) links_[link.writer].push_back(link);
  }

  const TensorType& TypeOf(TensorId id) const { return graph_.tensors[id].type; }

  Order OrderOf(int stretch, TensorId id) const {
    const bool chosen = stretch != kOutside && !orders_[stretch].empty();
    return chosen ? orders_[stretch] : IdentityPermutation(TypeOf(id).rank());
  }

  // The order at one end of a link that matches the present order at the other, if any does.
  std::optional<Order> Match(const Link& link, bool at_reader) const {
    std::optional<Order> order =
        at_reader ? OrderOf(link.writer, link.written) : OrderOf(link.reader, link.read);
    for (size_t i = 0; i < link.views.size() && order; ++i) {
      const Node& view = *link.views[at_reader ? link.views.size() - 1 - i : i];
      if (const auto* transpose = view.op.As<op::Transpose>()) {
        const Order& moves = transpose->permutation;
        order = Permute(at_reader ? InversePermutation(moves) : moves, *order);
      } else {
        const Shape& input = TypeOf(view.inputs[0]).shape;
        const Shape& output = TypeOf(view.outputs[0]).shape;
        order = at_reader ? OrderAfterReshape(*order, input, output)
                          : OrderAfterReshape(*order, output, input);
      }
    }
    return order;
  }

  double ElementsMoved(int stretch) const {
    double moved = 0;
    for (const Link& link : links_[stretch]) {
      const TensorType& type = TypeOf(link.read);
      const std::optional<Order> given = Match(link, /*at_reader=*/true);
      const Order needed = OrderOf(link.reader, link.read);
      if (!given || EffectiveOrder(*given, type.shape) != EffectiveOrder(needed, type.shape)) {
        moved += static_cast<double>(type.elements());
      }
    }
    return moved;
  }

  // The orders that would save a transposition on the largest links.
  std::vector<Order> Candidates(int stretch) {
    std::ranges::stable_sort(links_[stretch], std::greater{},
                             [&](const Link& link) { return TypeOf(link.read).elements(); });
    std::vector<Order> candidates;
    for (const Link& link : links_[stretch]) {
      const bool reads = link.reader == stretch;
      const std::optional<Order> order = Match(link, reads);
      const Shape& shape = TypeOf(reads ? link.read : link.written).shape;
      if (order && !std::ranges::is_sorted(EffectiveOrder(*order, shape)) &&
          !std::ranges::contains(candidates, *order)) {
        candidates.push_back(*order);
      }
      if (candidates.size() == kMaxCandidates) break;
    }
    return candidates;
  }

  void ChooseFor(int stretch) {
    Order best;
    double least = ElementsMoved(stretch);
    for (const Order& candidate : Candidates(stretch)) {
      orders_[stretch] = candidate;
      if (const double moved = ElementsMoved(stretch); moved < least) {
        least = moved;
        best = candidate;
      }
    }
    orders_[stretch] = best;
  }

  const Graph& graph_;
  Facts facts_;
  std::vector<int> parents_;              // by node: a forest of stretches
  std::vector<std::vector<Link>> links_;  // by stretch
  std::vector<Order> orders_;             // by stretch, and in the end by node
};

}  // namespace

std::vector<Order> ChooseOrders(const Graph& graph) { return Chooser(graph).Choose(); }

}  // namespace snugfit
