#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/format.h"
#include "data/files.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::Key;

Array Counting(const Shape& shape, DType dtype = DType::kFloat32) {
  std::vector<int32_t> values(ElementCount(shape));
  std::iota(values.begin(), values.end(), 0);
  return Array(shape, values).Cast(dtype);
}

TEST(Npy, ReadsEveryVersion) {
  for (const char* name : {"version1.npy", "version2.npy", "version3.npy"}) {
    EXPECT_EQ(ReadAll(*OpenDataset(FixturePath(name))).at("x"), Counting({2, 3})) << name;
  }
}

TEST(Npz, TakesStringsInYForLabels) {
  const auto dataset = OpenDataset(FixturePath("text_labels.npz"));
  EXPECT_THAT(dataset->labels(), ElementsAre("coat", "bag"));
  EXPECT_EQ(ReadAll(*dataset).at("y"), Counting({2}, DType::kInt32));
}

TEST(Npy, ReadsEveryTypeInBothByteOrders) {
  const auto arrays = ReadAll(*OpenDataset(FixturePath("types.npz")));
  ASSERT_EQ(arrays.size(), 24);
  for (const auto& [name, array] : arrays) {
    EXPECT_EQ(NameOf(array.dtype()), name.substr(0, name.find('/')));
    const std::vector<int> expected = array.dtype() == DType::kBool ? std::vector{0, 1, 0, 1, 0, 1}
                                                                    : std::vector{0, 1, 2, 3, 4, 5};
    EXPECT_EQ(array.ToVector<int>(), expected) << name;
  }
}

TEST(Npy, ReadsHeadersOfOtherWriters) {
  const TempFolder folder;
  const std::string file = Npy(R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})", "\0\1"s);
  EXPECT_EQ(ReadColumn(*OpenDataset(folder.Write("a", file)), 0), Counting({1, 2}, DType::kUint8));
}

// The elements of Counting(shape), with the first axis varying fastest.
std::vector<int32_t> CountingInFortranOrder(const Shape& shape) {
  std::vector<int32_t> values = {0};
  int64_t stride = ElementCount(shape);
  for (const int64_t size : shape) {
    stride /= size;
    const size_t block = values.size();
    for (size_t i = block; i < block * size; ++i) values.push_back(values[i - block] + stride);
  }
  return values;
}

TEST(Npy, ReordersFortranArraysAcrossTiles) {
  const TempFolder folder;
  for (const Shape& shape :
       std::vector<Shape>{{300, 131}, {1000, 2}, {2, 1000}, {1, 7, 1}, {5, 31, 1, 13, 11}}) {
    const std::string sizes = ToString(shape);
    const std::string file = Npy(Format("{{'descr':'<i4','fortran_order':True,'shape':({})}}",
                                        sizes.substr(1, sizes.size() - 2)),
                                 BytesOf(CountingInFortranOrder(shape)));
    for (const std::string& content : {file, Gzip(file)}) {
      EXPECT_EQ(ReadColumn(*OpenDataset(folder.Write("a", content)), 0),
                Counting(shape, DType::kInt32))
          << sizes;
    }
  }
}

TEST(Npz, ReadsNumbersAndLeavesOutTheRest) {
  const std::map<std::string, Array> expected = {{"../serving_default:0", Counting({4, 2})},
                                                 {"empty", Counting({0, 3})},
                                                 {"fortran", Counting({2, 3, 4}, DType::kInt16)},
                                                 {"scalar", Counting({})}};
  for (const char* name : {"stored.npz", "compressed.npz", "zip64.npz"}) {
    EXPECT_EQ(ReadAll(*OpenDataset(FixturePath(name))), expected) << name;
  }
}

TEST(Formats, AreToldByContent) {
  const TempFolder folder;
  EXPECT_EQ(OpenDataset(folder.Write("a.npy", FixtureBytes("stored.npz")))->columns().size(), 4);
  const std::string path = folder.Write("a.npz", Gzip(FixtureBytes("version1.npy")));
  EXPECT_EQ(ReadColumn(*OpenDataset(path), 0), Counting({2, 3}));
}

TEST(Gzip, JoinsConcatenatedStreams) {
  const TempFolder folder;
  const std::string path = folder.Write("a", Gzip(ByteNpy(3, "\0"s)) + Gzip("\1\2"));
  EXPECT_EQ(ReadColumn(*OpenDataset(path), 0), Counting({3}, DType::kUint8));
}

TEST(Idx, IsBigEndian) {
  const TempFolder folder;
  const std::string shorts = "\0\0\x0B\2\0\0\0\1\0\0\0\2\1\2\xFF\xFE"s;
  EXPECT_EQ(ReadColumn(*OpenDataset(folder.Write("a", shorts)), 0),
            Array({1, 2}, std::vector<int16_t>{258, -2}));
  const std::string floats = "\0\0\x0D\1\0\0\0\1\x3F\xC0\0\0"s;
  EXPECT_EQ(ReadColumn(*OpenDataset(folder.Write("a", floats)), 0), Array({1}, std::vector{1.5F}));
}

TEST(Idx, FindsItsLabelsUnlessGivenOthers) {
  const TempFolder folder;
  const std::string one_byte = "\0\0\x08\1\0\0\0\1"s;
  const std::string images = folder.Write("my-images-idx3-ubyte", one_byte + "\5");
  EXPECT_THAT(ReadAll(*OpenDataset(images)), ElementsAre(Key("x")));

  folder.Write("my-labels-idx1-ubyte", one_byte + "\6");
  EXPECT_THAT(ReadAll(*OpenDataset(images)).at("y").ToVector<int>(), ElementsAre(6));
  const std::string others = folder.Write("others", ByteNpy(1, "\7"));
  EXPECT_THAT(ReadAll(*OpenDataset(images, others)).at("y").ToVector<int>(), ElementsAre(7));
  EXPECT_TRUE(IsRejected([&] { OpenDataset(images, FixturePath("stored.npz")); }, {"4 arrays"}));
}

TEST(Idx, ReadsFashionMnist) {
  const std::string path = "/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz";
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "dataset-fashion-mnist is not installed";
  const auto arrays = ReadAll(*OpenDataset(path));
  EXPECT_EQ(ToString(arrays.at("x").type()), "uint8[10000, 28, 28]");
  for (int label = 0; label < 10; ++label) {
    EXPECT_EQ(std::ranges::count(arrays.at("y").values<uint8_t>(), label), 1000);
  }
}

TEST(SaveNpy, WritesWhatNumPyWrites) {
  const TempFolder folder;
  SaveNpy(folder.Path("a"), Counting({2, 3}).view());
  EXPECT_EQ(folder.Read("a"), FixtureBytes("version1.npy"));
}

TEST(SaveNpz, RoundTripsEveryTypeAndName) {
  const TempFolder folder;
  auto arrays = ReadAll(*OpenDataset(FixturePath("types.npz")));
  arrays.merge(ReadAll(*OpenDataset(FixturePath("stored.npz"))));
  std::map<std::string, ArrayView> views;
  for (const auto& [name, array] : arrays) views[name] = array.view();
  SaveNpz(folder.Path("a"), views);
  EXPECT_EQ(ReadAll(*OpenDataset(folder.Path("a"))), arrays);
  EXPECT_EQ(folder.FileCount(), 1);
}

TEST(SaveNpz, KeepsTheOldFileWhenAnArrayIsShort) {
  const TempFolder folder;
  const std::string path = folder.Write("a", "old");
  const std::vector<float> values(3);
  const auto short_view = ArrayView::Of<float>({4}, values);
  EXPECT_TRUE(IsRejected([&] { SaveNpz(path, {{"x", short_view}}); }, {"16 bytes", "12"}));
  EXPECT_EQ(folder.Read("a"), "old");
  EXPECT_EQ(folder.FileCount(), 1);
}

}  // namespace
}  // namespace snugfit
