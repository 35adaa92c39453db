#include <gmock/gmock.h>

#include <filesystem>

#include "formats/model_file.h"
#include "formats/tflite_builder.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

// From `features` to 2, with all weights 1.
std::string DenseModel(int features) {
  TfliteBuilder model;
  const int x = model.Tensor("x", {1, features});
  const int y = model.Tensor("y", {1, 2});
  const Array weights({2, features}, std::vector<float>(2 * features, 1));
  model.Operator(fb::Builtin::FULLY_CONNECTED, {x, model.Constant("w", weights)}, {y});
  return model.Finish({x}, {y});
}

// The second model feeds the first.
constexpr std::string_view kChain = R"({
  "models": ["back.tflite", "./parts/front.tflite"],
  "pkg-inputs": ["1:0:0"], "pkg-outputs": ["0:0:0", "1:0:0"],
  "model-connect": [{"from": "1:0:0", "to": ["0:0:0"]}]})";

class NnpackageTest : public testing::Test {
 protected:
  NnpackageTest() {
    fs::create_directories(folder_.Path("package/metadata"));
    fs::create_directories(folder_.Path("package/parts"));
    folder_.Write("package/back.tflite", DenseModel(2));
    folder_.Write("package/parts/front.tflite", DenseModel(3));
    folder_.Write("package/metadata/notes.txt", "notes");
  }

  std::unique_ptr<ModelFile> Open(std::string_view manifest) const {
    folder_.Write("package/metadata/MANIFEST", manifest);
    return OpenModelFile(folder_.Path("package"));
  }

  static Graph Import(const ModelFile& file) { return file.Import({.input_shapes = {{1, 3}}}); }
  static const Tensor& WeightsOf(const Graph& graph, int node) {
    return graph.tensors[graph.nodes.at(node).inputs[1]];
  }

  TempFolder folder_;
};

TEST_F(NnpackageTest, ConnectsModelsInTheOrderOfTheirData) {
  const auto file = Open(kChain);
  const std::vector<TensorInfo>& outputs = file->signatures()[0].outputs;
  EXPECT_THAT((std::vector{outputs[0].name, outputs[1].name}), ElementsAre("y", "1:y"));
  const Graph graph = Import(*file);
  ASSERT_EQ(graph.nodes.size(), 2);
  EXPECT_EQ(graph.nodes[0].origin.index, 1);
  EXPECT_EQ(graph.nodes[1].inputs[0], graph.nodes[0].outputs[0]);
}

TEST_F(NnpackageTest, SavesEachEditToItsModelAndKeepsTheRest) {
  const auto file = Open(kChain)->WithHead({0, Array({4, 2}, std::vector<float>(8, 3))});
  const Graph graph = Import(*file);
  const Array sevens({2, 3}, std::vector<float>(6, 7));
  const WeightEdit edit{&*WeightsOf(graph, 0).parameter, BorrowBytes(sevens.bytes())};
  for (const char* name : {"copy", "copy/", "package", "package"}) {
    file->Save({&edit, 1}, folder_.Path(name));
    const Graph saved = Import(*OpenModelFile(folder_.Path(name)));
    EXPECT_EQ(ReadConstant(WeightsOf(saved, 0)), sevens);
    EXPECT_THAT(WeightsOf(saved, 1).type.shape, ElementsAre(4, 2));
    EXPECT_EQ(folder_.Read(std::string(name) + "/metadata/notes.txt"), "notes");
  }
  EXPECT_EQ(folder_.FileCount(), 2);
}

TEST_F(NnpackageTest, DoesNotReplaceWhatIsNotAPackage) {
  const auto file = Open(kChain);
  fs::create_directory(folder_.Path("photos"));
  const std::string photo = folder_.Write("photos/cat.jpg", "cat");
  for (const std::string& path : {folder_.Path("photos"), photo}) {
    EXPECT_TRUE(IsRejected([&] { file->Save({}, path); }, {"neither an nnpackage"}));
  }
  EXPECT_TRUE(IsRejected([&] { file->Save({}, folder_.Path("package/inner")); }, {"within"}));
  EXPECT_EQ(folder_.Read("photos/cat.jpg"), "cat");
  EXPECT_EQ(folder_.FileCount(), 2);
}

TEST_F(NnpackageTest, PathsStayInTheFolder) {
  const std::string outside = folder_.Write("outside.tflite", DenseModel(3));
  fs::create_symlink(outside, folder_.Path("package/link.tflite"));
  for (const std::string& path :
       {outside, std::string("parts/../../outside.tflite"), std::string("link.tflite")}) {
    EXPECT_TRUE(IsRejected([&] { Open(R"({"models": [")" + path + R"("]})"); }, {path, "leads"}));
  }
}

TEST_F(NnpackageTest, RefusesABadManifestByItsCause) {
  const std::string two = R"({"models": ["back.tflite", "parts/front.tflite"], )";
  const std::pair<std::string, std::string_view> cases[] = {
      {"{", "malformed"},
      {R"({"models": 3})", "malformed"},
      {"{}", "0 models"},
      {R"({"models": ["missing.tflite"]})", "missing.tflite"},
      {R"({"models": ["metadata/notes.txt"]})", "not a TFLite"},
      {R"({"models": ["back.tflite", "./back.tflite"]})", "twice"},
      {two + R"("pkg-outputs": ["2:0:0"]})", "'2:0:0'"},
      {two + R"("pkg-outputs": ["0:0:5"]})", "output 5 of back.tflite"},
      {two + R"("pkg-outputs": ["0:0:0"]})", "feed input 0 of back.tflite"},
      {two + R"("pkg-outputs": ["0:0:0"], "model-connect": [{"from": "0:0:0", "to": ["0:0:0"]}]})",
       "circle"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(IsRejected([&] { Open(bad.first); }, {bad.second})) << bad.first;
  }
  EXPECT_TRUE(IsRejected([&] { OpenModelFile(folder_.Path("package/parts")); }, {"MANIFEST"}));
}

}  // namespace
}  // namespace snugfit
