#include <gmock/gmock.h>
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <random>
#include <thread>

#include "data/files.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

std::vector<uint8_t> RandomBytes(size_t count) {
  std::mt19937 random(1);
  std::vector<uint8_t> bytes(count);
  for (uint8_t& byte : bytes) byte = random();
  return bytes;
}

// Points TMPDIR at a folder of its own.
class Spilling : public testing::Test {
 protected:
  Spilling() {
    if (const char* folder = std::getenv("TMPDIR")) outer_folder_ = folder;
    setenv("TMPDIR", spill_folder_.Path("").c_str(), 1);
  }
  ~Spilling() override {
    if (outer_folder_) {
      setenv("TMPDIR", outer_folder_->c_str(), 1);
    } else {
      unsetenv("TMPDIR");
    }
  }

  const TempFolder folder_;
  const TempFolder spill_folder_;
  const std::vector<uint8_t> pixels_ = RandomBytes(1 << 20);
  const std::string path_ = folder_.Write("a", Gzip(ByteNpy(1 << 20, BytesOf(pixels_))));
  std::optional<std::string> outer_folder_;
};

TEST_F(Spilling, ServesAnyRangeToSeveralThreads) {
  const auto dataset = OpenDataset(path_);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      std::mt19937 random(seed);
      for (const int64_t count : {0, 1, 15, 16, 17, 784, 16384, 40001}) {
        const int64_t first = random() % (pixels_.size() - count);
        std::vector<float> expected(&pixels_[first], &pixels_[first + count]);
        expected.push_back(-1);  // shows a write past the end
        std::vector<float> found(count + 1, -1);
        dataset->Read(0, first, count, DType::kFloat32, found.data());
        EXPECT_EQ(found, expected);
      }
    });
  }
}

TEST_F(Spilling, HoldsTheDataNeitherInMemoryNorUnderAName) {
  const auto heap_bytes = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const size_t before = heap_bytes();
  const auto dataset = OpenDataset(path_);
  EXPECT_LT(heap_bytes(), before + pixels_.size() / 16);
  EXPECT_EQ(spill_folder_.FileCount(), 0);
}

TEST_F(Spilling, IsNotNeededForPlainData) {
  setenv("TMPDIR", folder_.Path("absent").c_str(), 1);
  EXPECT_EQ(ReadColumn(*OpenDataset(FixturePath("version1.npy")), 0).shape(), (Shape{2, 3}));
  EXPECT_TRUE(FailsWith(ErrorCode::kSystem, [&] { OpenDataset(path_); }, {"absent", "TMPDIR"}));
}

TEST_F(Spilling, ReportsALackOfRoom) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100'000, usual.rlim_max};
  const auto usual_handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto result =
      FailsWith(ErrorCode::kSystem, [&] { OpenDataset(path_); }, {path_, "too large", "TMPDIR"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, usual_handler);
  EXPECT_TRUE(result);
}

TEST(Dataset, RefusesReadsOutOfRange) {
  const std::vector<int16_t> values = {1, -2, 3};
  const auto dataset = MakeDataset({{"x", ArrayView::Of<int16_t>({3}, values)}});
  std::vector<double> found(2);
  const auto read = [&](int column, int64_t first, int64_t count) {
    dataset->Read(column, first, count, DType::kFloat64, found.data());
  };
  read(0, 1, 2);
  EXPECT_THAT(found, testing::ElementsAre(-2, 3));
  EXPECT_TRUE(IsRejected([&] { read(0, 2, 2); }, {"position 2", "'x'", "has 3"}));
  EXPECT_TRUE(IsRejected([&] { read(0, -1, 1); }, {"position -1"}));
  EXPECT_TRUE(IsRejected([&] { read(0, 1, INT64_MAX); }, {"has 3"}));
  EXPECT_TRUE(IsRejected([&] { read(1, 0, 1); }, {"no column 1"}));
}

TEST(Dataset, RefusesAViewOfTheWrongSize) {
  const std::vector<float> values(5);
  const auto view = ArrayView::Of<float>({2, 3}, values);
  EXPECT_TRUE(IsRejected([&] { MakeDataset({{"x", view}}); }, {"'x'", "24 bytes", "20"}));
}

TEST(Dataset, ReportsAFileThatShrankAfterOpening) {
  const TempFolder folder;
  const auto dataset = OpenDataset(folder.Write("a", ByteNpy(3, "abc")));
  folder.Write("a", "");
  EXPECT_TRUE(IsRejected([&] { ReadColumn(*dataset, 0); }, {"truncated"}));
}

}  // namespace
}  // namespace snugfit
