#include "train/selection.h"

#include <fnmatch.h>

#include <charconv>
#include <set>

#include "base/fail.h"
#include "train/weights.h"

namespace snugfit {
namespace {

class Selection {
 public:
  explicit Selection(const Graph& graph) : graph_(graph), layers_(LayersWithConstants(graph)) {}

  void Add(const std::string& choice) {
    const auto is_weight = [&](TensorId id) { return KindOf(id) != WeightKind::kNone; };
    if (choice == "all") {
      AddIf(0, is_weight);
    } else if (choice == "head") {
      AddHead();
    } else if (choice == "bias") {
      AddKind(WeightKind::kBias, "biases");
      AddHead();
    } else if (choice == "norm") {
      AddKind(WeightKind::kNormalization,
              "normalisation parameters; converters fold batch norm into the convolutions");
    } else if (choice.starts_with("last:")) {
      AddIf(LastLayers(ParseCount(choice), is_weight), is_weight);
    } else {
      AddMatches(choice);
    }
  }

  std::vector<TensorId> InOrder() const {
    std::vector<TensorId> ids;
    for (const Layer& layer : layers_) {
      std::ranges::copy_if(layer.constants, std::back_inserter(ids),
                           [&](TensorId id) { return chosen_.contains(id); });
    }
    return ids;
  }

 private:
  using Test = std::function<bool(TensorId)>;

  static int64_t ParseCount(const std::string& choice) {
    int64_t count = 0;
    const char* end = choice.data() + choice.size();
    if (std::from_chars(choice.data() + choice.find(':') + 1, end, count).ptr != end || count < 1) {
      Reject("'{}' needs a number of layers, as in last:2", choice);
    }
    return count;
  }

  WeightKind KindOf(TensorId id) const { return graph_.tensors[id].parameter->kind; }

  // Where the last `count` layers with such a constant begin.
  size_t LastLayers(int64_t count, const Test& test) const {
    size_t first = layers_.size();
    while (first > 0 && count > 0) count -= std::ranges::any_of(layers_[--first].constants, test);
    return first;
  }

  bool AddIf(size_t first_layer, const Test& test) {
    bool any = false;
    for (size_t layer = first_layer; layer < layers_.size(); ++layer) {
      for (const TensorId id : layers_[layer].constants) {
        if (!test(id) || graph_.tensors[id].type.dtype == DType::kFloat64) continue;
        chosen_.insert(id);
        any = true;
      }
    }
    return any;
  }

  void AddKind(WeightKind kind, std::string_view what) {
    if (!AddIf(0, [&](TensorId id) { return KindOf(id) == kind; }))
      Reject("the model has no {}", what);
  }

  void AddHead() {
    const size_t head =
        LastLayers(1, [&](TensorId id) { return KindOf(id) == WeightKind::kMatrix; });
    AddIf(head, [&](TensorId id) { return KindOf(id) != WeightKind::kNone; });
  }

  // A constant's own name selects it even if it is no weight; its layer's name only if it is one.
  void AddMatches(const std::string& pattern) {
    const auto matches = [&](const std::string& name) {
      return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    std::set<TensorId> found;
    for (const Layer& layer : layers_) {
      for (const TensorId id : layer.constants) {
        if (matches(graph_.tensors[id].parameter->name) ||
            (KindOf(id) != WeightKind::kNone && matches(layer.origin.name))) {
          found.insert(id);
        }
      }
    }
    if (!AddIf(0, [&](TensorId id) { return found.contains(id); })) {
      Reject(
          "no weight or layer matches '{}'; the other choices are all, head, bias, norm and last:N",
          pattern);
    }
  }

  const Graph& graph_;
  std::vector<Layer> layers_;
  std::set<TensorId> chosen_;
};

}  // namespace

std::vector<TensorId> SelectTrainables(const Graph& graph, const std::string& choice) {
  Selection selection(graph);
  for (size_t begin = 0; begin <= choice.size();) {
    const size_t end = std::min(choice.find(',', begin), choice.size());
    selection.Add(choice.substr(begin, end - begin));
    begin = end + 1;
  }
  return selection.InOrder();
}

}  // namespace snugfit
