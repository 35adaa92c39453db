#include "snugfit/model.h"

#include <cmath>

#include "api/import.h"
#include "base/arithmetic.h"
#include "base/random.h"
#include "base/text.h"
#include "formats/model_file.h"
#include "graph/ops/conv.h"
#include "graph/rewrite.h"

namespace snugfit {
namespace {

// Even a large vocabulary is far below this, and the new weights are held in memory.
constexpr int64_t kMostHeadWeights = int64_t{1} << 28;
// Putting a head in the form of its file takes four copies at once, before there is an arena. The
// arena, which holds a copy, leaves room for one of them.
constexpr int64_t kHeadCopies = 3;

// The last layer with weights, which must map features straight to the first output's classes.
const Node& FindHead(const Graph& graph) {
  const auto head = std::find_if(graph.nodes.rbegin(), graph.nodes.rend(), [](const Node& node) {
    return node.op.As<op::Conv>() != nullptr;
  });
  if (head == graph.nodes.rend()) Reject("the model has no dense or convolution layer to replace");
  const op::Conv& conv = *head->op.As<op::Conv>();
  if (conv.groups != 1 || conv.window[0].size * conv.window[1].size != 1 ||
      !graph.tensors[head->inputs[1]].parameter) {
    Reject("the last layer, {}, is not a dense or 1x1 convolution head",
           Describe(head->op, head->origin));
  }
  return *head;
}

}  // namespace

Model Model::Load(const std::string& path) { return {OpenModelFile(path), 0}; }

Model Model::FromBytes(std::span<const std::byte> bytes) {
  return {OpenModelFile(BorrowBytes(bytes)), 0};
}

std::string_view Model::format() const { return file_->format(); }

const std::vector<TensorInfo>& Model::inputs() const {
  return forms_ ? forms_->inputs : file_->signatures()[signature_].inputs;
}

const std::vector<TensorInfo>& Model::outputs() const {
  return forms_ ? forms_->outputs : file_->signatures()[signature_].outputs;
}

std::vector<std::string> Model::signatures() const {
  std::vector<std::string> names;
  for (const Signature& signature : file_->signatures()) names.push_back(signature.name);
  return names;
}

void Model::RequireWritable(const std::string& path) const { file_->RequireWritable(path); }

Model Model::WithSignature(const std::string& name) const {
  const std::vector<std::string> names = signatures();
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    Reject("there is no signature '{}', only '{}'", name, Join(names, "', '"));
  return {file_, static_cast<int>(found - names.begin()), held_bytes_};
}

Model Model::WithClasses(int64_t classes, uint64_t seed, const InputShapes& shapes) const {
  Graph graph = ImportModel(*this, ResolveShapes(*this, shapes)).graph;
  if (graph.outputs.empty()) Reject("the model has no output");
  graph.outputs.resize(1);
  Prune(graph);
  const Node& head = FindHead(graph);
  const int64_t features = graph.tensors[head.inputs[1]].type.shape.back();
  if (classes < 1 || classes > kMostHeadWeights / features) {
    Reject("a head on {} features can have 1 to {} classes, not {}", features,
           kMostHeadWeights / features, classes);
  }
  Array weights = Array::Zeros({DType::kFloat32, {classes, features}});
  const float limit = std::sqrt(6.0F / static_cast<float>(classes + features));
  uint64_t counter = 0;
  for (float& weight : weights.values<float>()) weight = limit * RandomSigned(seed, counter++);
  const int64_t held_bytes = held_bytes_ + kHeadCopies * weights.type().bytes();
  return {file_->WithHead({head.origin.index, std::move(weights)}), signature_, held_bytes};
}

}  // namespace snugfit
