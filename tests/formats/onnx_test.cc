#include <gmock/gmock.h>

#include <filesystem>
#include <random>

#include "base/fail.h"
#include "base/input_file.h"
#include "formats/model_file.h"
#include "formats/onnx/parse.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/wire_patch.h"
#include "support/errors.h"
#include "support/temp_folder.h"

// What needs no runtime. The tests in tests/python compare results with ONNX Runtime's.

namespace snugfit::onnx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Names = std::vector<std::string>;

constexpr uint32_t kUnknownField = 1000;

std::string ReadAll(const ByteSource& source) {
  std::string text(source.size(), '\0');
  source.Read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

SharedBytes Floats(const std::vector<float>& values) {
  return CopyBytes(std::as_bytes(std::span(values)));
}

// A graph whose input "x", output "y" and initializers are all float32 [2].
class TestGraph {
 public:
  TestGraph() {
    MessageBuilder shape;
    shape.Message(ShapeField::kDimension, MessageBuilder().Int(DimensionField::kSize, 2));
    MessageBuilder tensor;
    tensor.Int(TensorTypeField::kElementType, 1).Message(TensorTypeField::kShape, shape);
    const MessageBuilder type = MessageBuilder().Message(TypeField::kTensor, tensor);
    const auto info = [&](std::string_view name) {
      return MessageBuilder()
          .Text(ValueInfoField::kName, name)
          .Message(ValueInfoField::kType, type);
    };
    message.Message(GraphField::kInput, info("x")).Message(GraphField::kOutput, info("y"));
  }

  TestGraph& Node(std::string_view op, const Names& inputs, std::string_view output,
                  MessageBuilder node = {}) {
    for (const std::string& input : inputs) node.Text(NodeField::kInput, input);
    node.Text(NodeField::kOutput, output).Text(NodeField::kOperator, op);
    message.Message(GraphField::kNode, node.Text(kUnknownField, "in a node"));
    return *this;
  }

  TestGraph& Weight(std::string_view name, SharedBytes bytes) {
    MessageBuilder tensor;
    tensor.Int(TensorField::kDims, 2).Int(TensorField::kElementType, 1);
    tensor.Text(TensorField::kName, name).Bytes(TensorField::kRaw, std::move(bytes));
    message.Message(GraphField::kInitializer, tensor.Text(kUnknownField, "in a tensor"));
    return *this;
  }

  SharedBytes Model(int64_t opset = 17) const {
    return MessageBuilder()
        .Int(ModelField::kIrVersion, 8)
        .Message(ModelField::kGraph, message)
        .Message(ModelField::kOpset, MessageBuilder().Int(OpsetField::kVersion, opset))
        .Text(kUnknownField, "in the model")
        .Build();
  }

  MessageBuilder message;
};

// Shapes that are not plain constants are refused, since there is no runtime to evaluate them.
Graph Import(const ModelFile& file) {
  ImportRequest request{.evaluate = [](Value) -> Array { Reject("a shape is computed"); }};
  for (const TensorInfo& input : file.signatures()[0].inputs) {
    Shape& shape = request.input_shapes.emplace_back(input.type.shape);
    std::ranges::replace(shape, -1, 1);
  }
  return file.Import(request);
}

Parameter FindParameter(const ModelFile& file, std::string_view name) {
  for (const Tensor& tensor : Import(file).tensors) {
    if (tensor.parameter && tensor.name == name) return *tensor.parameter;
  }
  Reject("no parameter is named {}", name);
}

std::string ContentOf(const ModelFile& file, std::string_view name) {
  return ReadAll(*FindParameter(file, name).bytes);
}

TEST(OnnxTest, SavingWithoutEditsGivesTheSameBytes) {
  const SharedBytes model =
      TestGraph().Weight("w", Floats({1, 2})).Node("Mul", {"x", "w"}, "y").Model();
  const TempFolder folder;
  OpenModelFile(model)->Save({}, folder.Path("saved.onnx"));
  EXPECT_EQ(folder.Read("saved.onnx"), ReadAll(*model));
}

TEST(OnnxTest, AnEditKeepsUnknownFieldsAndMayReplaceItsSource) {
  const TempFolder folder;
  const SharedBytes model =
      TestGraph().Weight("w", Floats({1, 2})).Node("Mul", {"x", "w"}, "y").Model();
  const std::string path = folder.Write("model.onnx", ReadAll(*model));
  const auto file = OpenModelFile(path);
  const Parameter weight = FindParameter(*file, "w");
  for (const float value : {3.0F, 4.0F}) {
    file->Save(std::vector{WeightEdit{&weight, Floats({value, 5})}}, path);
    EXPECT_EQ(ContentOf(*OpenModelFile(path), "w"), ReadAll(*Floats({value, 5})));
  }
  for (const char* text : {"in a node", "in a tensor", "in the model"}) {
    EXPECT_THAT(folder.Read("model.onnx"), HasSubstr(text));
  }
  EXPECT_EQ(folder.FileCount(), 1);
}

TEST(OnnxTest, AnUntiedCopyReachesOnlyItsReaders) {
  TestGraph graph;
  graph.Weight("w", Floats({1, 2}))
      .Node("Identity", {"w"}, "alias")
      .Node("Flatten", {"w"}, "column");
  graph.Node("Mul", {"x", "alias"}, "a").Node("MatMul", {"a", "column"}, "b");
  graph.Node("MatMul", {"a", "column"}, "c").Node("Sum", {"b", "c", "w"}, "y");
  const auto file = OpenModelFile(graph.Model());
  Parameter aliased = FindParameter(*file, "w");
  Parameter viewed = aliased;
  aliased.readers = {2};
  viewed.readers = {4};
  const TempFolder folder;
  file->Save(std::vector{WeightEdit{&aliased, Floats({3, 4})}, WeightEdit{&viewed, Floats({5, 6})}},
             folder.Path("saved.onnx"));

  const auto saved = std::make_shared<InputFile>(folder.Path("saved.onnx"));
  SideFiles side_files(saved);
  const Model model = ParseModel(saved, side_files);
  Names nodes;
  for (const StoredNode& node : model.nodes)
    nodes.push_back(node.op + " " + node.inputs.back().name);
  EXPECT_THAT(nodes, ElementsAre("Flatten w", "Mul alias", "MatMul column", "Flatten w_1",
                                 "MatMul column_1", "Sum w"));
  const auto reopened = OpenModelFile(saved->path());
  EXPECT_EQ(ContentOf(*reopened, "w"), ReadAll(*Floats({1, 2})));
  EXPECT_EQ(ContentOf(*reopened, "alias"), ReadAll(*Floats({3, 4})));
  EXPECT_EQ(ContentOf(*reopened, "w_1"), ReadAll(*Floats({5, 6})));
}

TEST(OnnxTest, NodesMayComeInAnyOrder) {
  const auto file =
      OpenModelFile(TestGraph().Node("Neg", {"a"}, "y").Node("Abs", {"x"}, "a").Model());
  Names names;
  for (const Node& node : Import(*file).nodes) names.push_back(Describe(node.op, node.origin));
  EXPECT_THAT(names, ElementsAre("abs (node 1, 'a')", "neg (node 0, 'y')"));
}

TEST(OnnxTest, RejectsAGraphThatIsNotWellFormed) {
  const auto open = [](const TestGraph& graph) { return [=] { OpenModelFile(graph.Model()); }; };
  EXPECT_TRUE(IsRejected(open(TestGraph().Node("Neg", {"z"}, "y")), {"'z'", "nothing defines"}));
  EXPECT_TRUE(IsRejected(open(TestGraph().Node("Neg", {"y"}, "y")), {"cycle"}));
  EXPECT_TRUE(
      IsRejected(open(TestGraph().Node("Neg", {"x"}, "y").Node("Abs", {"x"}, "y")), {"twice"}));
  EXPECT_TRUE(
      IsRejected(open(TestGraph().Weight("y", Floats({1}))), {"'y'", "4 bytes", "takes 8"}));
}

TEST(OnnxTest, RejectsSubgraphsNestedTooDeeply) {
  TestGraph graph = TestGraph().Node("Neg", {"x"}, "y");
  for (int depth = 0; depth <= kMaxNesting; ++depth) {
    const auto branch = MessageBuilder().Message(AttributeField::kGraph, graph.message);
    graph =
        TestGraph().Node("If", {"x"}, "y", MessageBuilder().Message(NodeField::kAttribute, branch));
  }
  EXPECT_TRUE(IsRejected([&] { OpenModelFile(graph.Model()); }, {"nested more than 32"}));
}

TEST(OnnxTest, ListsAllUnsupportedNodesAtOnce) {
  TestGraph graph;
  graph.Node("Det", {"x"}, "a").Node("Neg", {"a"}, "b");
  graph.Node("Neg", {"b"}, "y", MessageBuilder().Text(NodeField::kDomain, "com.example"));
  EXPECT_THAT(
      OpenModelFile(graph.Model())->Unsupported(),
      ElementsAre(HasSubstr("Det (node 0, 'a')"), HasSubstr("com.example.Neg (node 2, 'y')")));
  EXPECT_THAT(OpenModelFile(TestGraph().Node("Neg", {"x"}, "y").Model(6))->Unsupported(),
              ElementsAre(HasSubstr("opset 6")));
}

TEST(OnnxTest, DamageIsRejectedOrHarmless) {
  for (const std::string name : {"mnist.onnx", "dtln_model_1.onnx", "yunet_n_320_320.onnx"}) {
    const std::string path = "../shared/models/onnx/" + name;
    if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is absent";
    const auto original = std::make_shared<InputFile>(path);
    SideFiles side_files(original);
    const std::vector<StoredNode> nodes = ParseModel(original, side_files).nodes;
    std::string bytes = ReadAll(*original);
    std::mt19937 random(1);
    int rejected = 0;
    for (int trial = 0; trial < 300; ++trial) {
      const Field& field = nodes[random() % nodes.size()].field;
      char& byte = bytes[field.start + random() % (field.end - field.start)];
      const char kept = std::exchange(byte, static_cast<char>(random()));
      const size_t size = trial % 10 == 0 ? random() % bytes.size() : bytes.size();
      try {
        const auto file = OpenModelFile(BorrowBytes(std::as_bytes(std::span(bytes).first(size))));
        if (file->Unsupported().empty()) Import(*file);
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kBadInput) << name << ": " << error.what();
        ++rejected;
      }
      byte = kept;
    }
    EXPECT_GT(rejected, 0) << name;
  }
}

}  // namespace
}  // namespace snugfit::onnx
