#include "train/selection.h"

#include <fnmatch.h>

#include <charconv>
#include <set>

#include "base/fail.h"
#include "graph/ops/conv.h"
#include "train/weights.h"

namespace snugfit {
namespace {

class Selection {
 public:
  Selection(const Graph& graph, const std::string& choices)
      : graph_(graph), layers_(LayersWithConstants(graph)) {
    for (size_t begin = 0; begin <= choices.size();) {
      const size_t end = std::min(choices.find(',', begin), choices.size());
      Add(choices.substr(begin, end - begin));
      begin = end + 1;
    }
    for (const TensorId id : chosen_) ranks_.erase(id);
  }

  const std::map<TensorId, int64_t>& ranks() const { return ranks_; }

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
      AddIf(LastLayers(ParseCount(choice, "a number of layers, as in last:2"), is_weight),
            is_weight);
    } else if (choice == "lora" || choice.starts_with("lora:")) {
      AddLora(choice);
    } else {
      AddMatches(choice);
    }
  }

  std::vector<TensorId> InOrder() const {
    return ConstantsIf([&](TensorId id) { return chosen_.contains(id); });
  }

 private:
  using Test = std::function<bool(TensorId)>;

  std::vector<TensorId> ConstantsIf(const Test& test) const {
    std::vector<TensorId> ids;
    for (const Layer& layer : layers_)
      std::ranges::copy_if(layer.constants, std::back_inserter(ids), test);
    return ids;
  }

  static int64_t ParseCount(const std::string& choice, std::string_view what) {
    int64_t count = 0;
    const char* end = choice.data() + choice.size();
    if (std::from_chars(choice.data() + choice.find(':') + 1, end, count).ptr != end || count < 1) {
      Reject("'{}' needs {}", choice, what);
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
  std::set<TensorId> Matches(const std::string& pattern) const {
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
    return found;
  }

  void AddMatches(const std::string& pattern) {
    const std::set<TensorId> found = Matches(pattern);
    if (!AddIf(0, [&](TensorId id) { return found.contains(id); })) {
      Reject(
          "no weight or layer matches '{}'; the other choices are all, head, bias, norm, last:N "
          "and "
          "lora:R",
          pattern);
    }
  }

  // Merging changes a matrix for all its readers, so each must be a layer that factors can follow.
  std::vector<TensorId> AdaptableMatrices() const {
    std::set<TensorId> read_otherwise;
    for (const Node& node : graph_.nodes) {
      const auto* conv = node.op.As<op::Conv>();
      for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
        if (conv == nullptr || conv->groups != 1 || slot != 1)
          read_otherwise.insert(node.inputs[slot]);
      }
    }
    return ConstantsIf([&](TensorId id) {
      return KindOf(id) == WeightKind::kMatrix && !read_otherwise.contains(id);
    });
  }

  bool IsShapedLikeAnEmbedding(TensorId matrix) const {
    return !ConstantsIf([&](TensorId id) {
              return KindOf(id) == WeightKind::kEmbedding &&
                     graph_.tensors[id].type == graph_.tensors[matrix].type;
            }).empty();
  }

  void AddLora(const std::string& choice) {
    const size_t colon = choice.find(':', std::size("lora"));
    const int64_t rank = ParseCount(choice.substr(0, colon), "a rank, as in lora:8");
    std::vector<TensorId> matrices = AdaptableMatrices();
    if (colon != std::string::npos) {
      const std::set<TensorId> found = Matches(choice.substr(colon + 1));
      std::erase_if(matrices, [&](TensorId id) { return !found.contains(id); });
    } else if (matrices.size() > 1 && IsShapedLikeAnEmbedding(matrices.back())) {
      matrices.pop_back();  // a language model's output matrix
    }
    if (matrices.empty()) {
      Reject(
          "'{}' finds no matrix to adapt; it takes those of dense layers and of convolutions "
          "without groups, unless they also serve as an embedding",
          choice);
    }
    for (const TensorId id : matrices) ranks_[id] = rank;
  }

  const Graph& graph_;
  std::vector<Layer> layers_;
  std::set<TensorId> chosen_;
  std::map<TensorId, int64_t> ranks_;
};

}  // namespace

std::vector<TensorId> SelectTrainables(const Graph& graph, const std::string& choice) {
  return Selection(graph, choice).InOrder();
}

std::map<TensorId, int64_t> SelectAdapted(const Graph& graph, const std::string& choice) {
  return Selection(graph, choice).ranks();
}

}  // namespace snugfit
