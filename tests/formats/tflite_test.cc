#include <gmock/gmock.h>
#include <sys/resource.h>

#include <filesystem>
#include <random>

#include "formats/model_file.h"
#include "formats/tflite_builder.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

using enum fb::Builtin;
using testing::ElementsAre;
using testing::HasSubstr;
using Floats = std::vector<float>;

Array Filled(const Shape& shape, float value) {
  return {shape, Floats(ElementCount(shape), value)};
}

std::unique_ptr<ModelFile> Open(const std::string& bytes) {
  return OpenModelFile(CopyBytes(std::as_bytes(std::span(bytes))));
}

// With 1 for each dynamic axis.
Graph Import(const ModelFile& file) {
  ImportRequest request;
  for (const TensorInfo& input : file.signatures()[0].inputs) {
    std::ranges::replace(request.input_shapes.emplace_back(input.type.shape), -1, 1);
  }
  request.evaluate = [](Value) -> Array { throw Error(ErrorCode::kBadInput, "not a constant"); };
  return file.Import(request);
}

// The constant that feeds one input of the file's operator `node`.
const Tensor& Operand(const Graph& graph, int node, int slot) {
  const auto layer = std::ranges::find_if(graph.nodes, [&](const Node& candidate) {
    return candidate.origin.index == node && std::ssize(candidate.inputs) > slot;
  });
  const Tensor* tensor =
      &graph.tensors.at(graph.nodes.at(layer - graph.nodes.begin()).inputs[slot]);
  while (!tensor->parameter) tensor = &graph.tensors[graph.nodes.at(tensor->producer).inputs[0]];
  return *tensor;
}

Floats ValuesOf(const Tensor& tensor) { return ReadConstant(tensor).value().ToVector<float>(); }

// Two dense layers. Their biases are two tensors on one buffer, and their weights are one float16
// tensor behind one DEQUANTIZE.
std::string MergedModel(const std::string& note = "") {
  TfliteBuilder model;
  const int x = model.Tensor("x", {-1, 2});
  const int stored = model.Constant("stored", Filled({2, 2}, 1).Cast(DType::kFloat16));
  const int weights = model.Tensor("weights", {2, 2});
  const int zeros = model.Buffer(Filled({2}, 0));
  const int hidden = model.Tensor("hidden", {-1, 2});
  const int y = model.Tensor("y", {-1, 2});
  model.Operator(DEQUANTIZE, {stored}, {weights});
  model.Operator(FULLY_CONNECTED, {x, weights, model.Tensor("bias1", {2}, zeros)}, {hidden});
  model.Operator(FULLY_CONNECTED, {hidden, weights, model.Tensor("bias2", {2}, zeros)}, {y});
  return model.Finish({x}, {y}, note);
}

// A 1x1 convolution without a bias, from 3 features to 5 classes, then Reshape and Softmax.
std::string Classifier() {
  TfliteBuilder model;
  const int x = model.Tensor("x", {-1, 1, 1, 3});
  const int scores = model.Tensor("scores", {-1, 1, 1, 5});
  const int flat = model.Tensor("flat", {-1, 5});
  const int y = model.Tensor("y", {-1, 5});
  model.Conv({x, model.Constant("weights", Filled({5, 1, 1, 3}, 1))}, scores);
  model.Operator(RESHAPE, {scores, model.Constant("target", {{2}, std::vector{-1, 5}})}, {flat});
  model.Operator(SOFTMAX, {flat}, {y});
  return model.Finish({x}, {y});
}

class TfliteTest : public testing::Test {
 protected:
  struct Edit {
    int node;
    int slot;
    float value;
    std::vector<int> readers;
  };

  // Fills operands with one value each, and returns the saved file.
  std::string Save(const ModelFile& file, const std::vector<Edit>& wanted) {
    const Graph graph = Import(file);
    std::vector<Parameter> parameters(wanted.size());
    std::vector<WeightEdit> edits;
    for (const auto& [node, slot, value, readers] : wanted) {
      Parameter& parameter = parameters[edits.size()] =
          Operand(graph, node, slot).parameter.value();
      parameter.readers = readers;
      const Array content = Filled(parameter.stored.shape, value).Cast(parameter.stored.dtype);
      edits.push_back({&parameter, CopyBytes(content.bytes())});
    }
    file.Save(edits, folder_.Path("saved.tflite"));
    return folder_.Read("saved.tflite");
  }

  TempFolder folder_;
};

TEST_F(TfliteTest, ReadsTheInterfaceAndNamesNodes) {
  const auto file = Open(Classifier());
  EXPECT_EQ(file->format(), "tflite");
  EXPECT_THAT(file->signatures()[0].inputs[0].type.shape, ElementsAre(-1, 1, 1, 3));
  const Graph graph = Import(*file);
  const Tensor& output = graph.tensors[graph.outputs[0]];
  EXPECT_EQ(output.name, "y");
  EXPECT_THAT(output.type.shape, ElementsAre(1, 5));
  EXPECT_EQ(graph.nodes[output.producer].origin.index, 2);
}

TEST_F(TfliteTest, ListsEverythingUnsupportedAtOnce) {
  TfliteBuilder model;
  const int x = model.Tensor("x", {2});
  const int text = model.Tensor("text", {2}, 0, fb::TensorType::STRING);
  model.Operator(SKIP_GRAM, {x}, {model.Tensor("a", {2})});
  model.Operator(static_cast<fb::Builtin>(9999), {x}, {model.Tensor("b", {2})});
  model.Operator(RELU, {x}, {model.Tensor("c", {2})});
  model.Operator(RESHAPE, {text}, {model.Tensor("d", {2})});
  EXPECT_THAT(Open(model.Finish({x}, {x}))->Unsupported(),
              ElementsAre(HasSubstr("SKIP_GRAM (node 0, 'a')"), HasSubstr("9999 (node 1, 'b')"),
                          HasSubstr("'text' has type STRING")));
}

TEST_F(TfliteTest, NoEditsGiveTheSameBytes) {
  EXPECT_EQ(Save(*Open(MergedModel("note")), {}), MergedModel("note"));
}

TEST_F(TfliteTest, AnUnsharedTensorIsOverwrittenInPlace) {
  const std::string original = Classifier();
  const std::string saved = Save(*Open(original), {{0, 1, 7}});
  EXPECT_EQ(saved.size(), original.size());
  EXPECT_EQ(ValuesOf(Operand(Import(*Open(saved)), 0, 1)), Floats(15, 7));
  EXPECT_EQ(Save(*Open(saved), {{0, 1, 1}}), original);
}

TEST_F(TfliteTest, AnEditStaysOutOfATensorOnTheSameBuffer) {
  const Graph one = Import(*Open(Save(*Open(MergedModel()), {{1, 2, 3}})));
  EXPECT_THAT(ValuesOf(Operand(one, 1, 2)), ElementsAre(3, 3));
  EXPECT_THAT(ValuesOf(Operand(one, 2, 2)), ElementsAre(0, 0));
  const Graph both = Import(*Open(Save(*Open(MergedModel()), {{1, 2, 3}, {2, 2, 4}})));
  EXPECT_THAT(ValuesOf(Operand(both, 1, 2)), ElementsAre(3, 3));
  EXPECT_THAT(ValuesOf(Operand(both, 2, 2)), ElementsAre(4, 4));
}

TEST_F(TfliteTest, AnUntiedCopyGetsItsOwnTensorAndDequantize) {
  // The new DEQUANTIZE moves the layers to 2 and 3.
  const Graph one = Import(*Open(Save(*Open(MergedModel()), {{2, 1, 5, {2}}})));
  EXPECT_EQ(ValuesOf(Operand(one, 2, 1)), Floats(4, 1));
  EXPECT_EQ(ValuesOf(Operand(one, 3, 1)), Floats(4, 5));
  EXPECT_EQ(Operand(one, 3, 1).type.dtype, DType::kFloat16);

  const Graph both = Import(*Open(Save(*Open(MergedModel()), {{1, 1, 6, {1}}, {2, 1, 5, {2}}})));
  EXPECT_EQ(ValuesOf(Operand(both, 2, 1)), Floats(4, 6));
  EXPECT_EQ(ValuesOf(Operand(both, 3, 1)), Floats(4, 5));
  EXPECT_EQ(Operand(both, 3, 1).name, "stored");
}

TEST_F(TfliteTest, GrowingKeepsUnknownFieldsAndAlignment) {
  const std::string saved = Save(*Open(MergedModel("from the future")), {{1, 2, 3}});
  const auto* root = flatbuffers::GetRoot<flatbuffers::Table>(saved.data());
  EXPECT_EQ(root->GetPointer<const flatbuffers::String*>(TfliteBuilder::kFutureText)->str(),
            "from the future");
  EXPECT_EQ(root->GetField<uint32_t>(TfliteBuilder::kFutureNumber, 0), TfliteBuilder::kNumber);
  for (const fb::Buffer* buffer : *fb::GetModel(saved.data())->buffers()) {
    if (buffer->data() == nullptr) continue;
    EXPECT_EQ((reinterpret_cast<const char*>(buffer->data()->data()) - saved.data()) % 16, 0);
  }
}

// A dense layer from `features` to 2, whose weights and bias lie after the FlatBuffer and overlap.
std::string ExternalModel(int features, uint64_t offset) {
  TfliteBuilder model;
  const int x = model.Tensor("x", {1, features});
  const int y = model.Tensor("y", {1, 2});
  const int weights =
      model.Tensor("w", {2, features}, model.ExternalBuffer(offset, 8UL * features));
  model.Operator(FULLY_CONNECTED,
                 {x, weights, model.Tensor("b", {2}, model.ExternalBuffer(offset, 8))}, {y});
  return model.Finish({x}, {y});
}

TEST_F(TfliteTest, BuffersAfterTheFlatBufferMoveWithIt) {
  std::string original = ExternalModel(2, 1024);
  original.resize(1024);
  const Floats weights = {1, 2, 3, 4};
  original.append(reinterpret_cast<const char*>(weights.data()), 16);
  const Graph graph = Import(*Open(Save(*Open(original), {{0, 2, 9}})));
  EXPECT_EQ(ValuesOf(Operand(graph, 0, 1)), weights);
  EXPECT_THAT(ValuesOf(Operand(graph, 0, 2)), ElementsAre(9, 9));
  original.pop_back();
  EXPECT_TRUE(IsRejected([&] { Open(original); }, {"16 bytes at offset 1024", "truncated"}));
  EXPECT_TRUE(IsRejected([&] { Open(ExternalModel(2, ~uint64_t{7})); }, {"truncated"}));
}

TEST_F(TfliteTest, WeightsBeyond2GibTakeNoMemory) {
  constexpr int kFeatures = 3 << 27;
  const std::string path = folder_.Write("large.tflite", ExternalModel(kFeatures, 1024));
  std::filesystem::resize_file(path, 1024 + 8L * kFeatures);
  const auto peak_kib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const int64_t before_kib = peak_kib();
  const Graph graph = Import(*OpenModelFile(path));
  EXPECT_EQ(Operand(graph, 0, 1).parameter.value().bytes->size(), 8L * kFeatures);
  EXPECT_LT(peak_kib() - before_kib, 16 * 1024);
}

TEST_F(TfliteTest, SavesOverItsSourceAgainAndAgain) {
  const auto file = OpenModelFile(folder_.Write("saved.tflite", MergedModel()));
  const std::string first = Save(*file, {{1, 2, 3}});
  EXPECT_EQ(Save(*file, {{1, 2, 3}}), first);
  EXPECT_EQ(folder_.FileCount(), 1);
}

TEST_F(TfliteTest, RefusesToSaveFromAChangedSource) {
  const std::string path = folder_.Write("model.tflite", MergedModel());
  const auto file = OpenModelFile(path);
  std::filesystem::resize_file(path, 10);
  EXPECT_TRUE(IsRejected([&] { file->Save({}, folder_.Path("out")); }, {"has changed"}));
  EXPECT_EQ(folder_.FileCount(), 1);
}

TEST_F(TfliteTest, ANewHeadGetsABiasAndNewShapesAndSaves) {
  const auto file = Open(Classifier())->WithHead({0, Filled({2, 3}, 4)});
  EXPECT_THAT(file->signatures()[0].outputs[0].type.shape, ElementsAre(-1, 2));
  const Graph graph = Import(*Open(Save(*file, {{0, 2, 8}})));
  EXPECT_THAT(graph.tensors[graph.outputs[0]].type.shape, ElementsAre(1, 2));
  EXPECT_EQ(ValuesOf(Operand(graph, 0, 1)), Floats(6, 4));
  EXPECT_THAT(ValuesOf(Operand(graph, 0, 2)), ElementsAre(8, 8));
}

TEST_F(TfliteTest, ANewHeadLeavesLayersThatSharedItsWeights) {
  const Graph graph = Import(*Open(MergedModel())->WithHead({2, Filled({7, 2}, 4)}));
  EXPECT_EQ(ValuesOf(Operand(graph, 2, 1)), Floats(4, 1));
  EXPECT_EQ(ValuesOf(Operand(graph, 3, 1)), Floats(14, 4));
  EXPECT_EQ(ValuesOf(Operand(graph, 3, 2)), Floats(7, 0));
}

TEST_F(TfliteTest, RefusesAHeadThatAnotherLayerDependsOn) {
  EXPECT_TRUE(IsRejected([] { Open(MergedModel())->WithHead({1, Filled({7, 2}, 4)}); },
                         {"FULLY_CONNECTED 'y'", "number of classes"}));
}

// Whether the model loads, imports, takes a head and saves. It may only fail as bad input.
bool Survives(const std::string& bytes, int head, int64_t features, const std::string& path) {
  try {
    const auto file = Open(bytes);
    if (!file->Unsupported().empty()) return false;
    const Graph graph = Import(*file);
    if (std::ranges::none_of(graph.nodes, [&](const Node& n) { return n.origin.index == head; })) {
      return false;
    }
    const auto changed = file->WithHead({head, Filled({4, features}, 1)});
    if (!path.empty()) changed->Save({}, path);
    return true;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), ErrorCode::kBadInput) << error.what();
    return false;
  }
}

TEST_F(TfliteTest, EveryTruncationIsRefused) {
  const std::string whole = MergedModel();
  ASSERT_TRUE(Survives(whole, 2, 2, folder_.Path("out")));
  // The last bytes are padding.
  for (size_t size = 0; size + 16 < whole.size(); ++size) {
    EXPECT_TRUE(IsRejected([&] { Open(whole.substr(0, size)); }, {"cannot load"})) << size;
  }
}

TEST_F(TfliteTest, DamageGivesAModelOrACleanError) {
  std::mt19937 random(1);
  const std::string models[] = {Classifier(), MergedModel("note")};
  int survivors = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    SCOPED_TRACE(trial);
    std::string bytes = models[trial % 2];
    for (int hits = 1 + trial % 3; hits > 0; --hits) {
      bytes[random() % bytes.size()] = static_cast<char>(trial % 5 < 2 ? random() % 9 : random());
    }
    survivors +=
        Survives(bytes, trial % 2 * 2, 3 - trial % 2, trial < 100 ? folder_.Path("out") : "");
  }
  EXPECT_GT(survivors, 1000);
  EXPECT_LT(survivors, 19'000);
}

}  // namespace
}  // namespace snugfit
