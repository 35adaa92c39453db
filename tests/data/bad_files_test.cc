#include "data/files.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

using namespace std::string_literals;

class BadFile : public testing::Test {
 protected:
  testing::AssertionResult IsRefused(std::string_view content, std::string_view cause) const {
    const std::string path = folder_.Write("bad", content);
    return IsRejected([&] { OpenDataset(path); }, {path, cause});
  }

  static std::string WithHeader(const std::string& type, const std::string& shape) {
    return Npy("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", "");
  }

  TempFolder folder_;
};

TEST_F(BadFile, OfAnotherKind) {
  EXPECT_TRUE(IsRefused("", "empty"));
  EXPECT_TRUE(IsRefused("1,2,3\n4,5,6\n", "not an .npz, .npy or IDX file"));
  EXPECT_TRUE(IsRefused(Gzip("1,2,3\n"), "not an .npz, .npy or IDX file"));
  EXPECT_TRUE(IsRefused("PK\5\6" + std::string(18, '\0'), "no array"));
  EXPECT_TRUE(IsRefused("\x93NUMPY\4\0\0\0"s, "version 4.0"));
}

TEST_F(BadFile, WithoutNumbers) {
  EXPECT_TRUE(IsRefused(WithHeader("'|O'", "(2,)"), "Python objects"));
  EXPECT_TRUE(IsRefused(WithHeader("'<U4'", "(2,)"), "strings"));
  EXPECT_TRUE(IsRefused(WithHeader("'<c8'", "(2,)"), "complex"));
  EXPECT_TRUE(IsRefused(WithHeader("'<f16'", "(2,)"), "'f16'"));
  EXPECT_TRUE(IsRefused(WithHeader("[('a', '<f4')]", "(2,)"), "structured"));
}

TEST_F(BadFile, WithAMalformedHeader) {
  EXPECT_TRUE(IsRefused(WithHeader("'<f4'", "(-1,)"), "size of an axis"));
  EXPECT_TRUE(IsRefused(WithHeader("'<f4'", "(1 2)"), "comma"));
  EXPECT_TRUE(IsRefused(Npy("{'descr': '<f4'}", ""), "'shape'"));
  EXPECT_TRUE(IsRefused(Npy("{'descr': '<f4", ""), "quoted string"));
}

TEST_F(BadFile, ClaimingAHugeSize) {
  EXPECT_TRUE(IsRefused(WithHeader("'<f4'", "(4000000000, 4000000000)"), "too large"));
  EXPECT_TRUE(IsRefused(ByteNpy(1'000'000'000'000, "abc"), "1000000000000 bytes of data, but 3"));
  EXPECT_TRUE(IsRefused(Gzip(ByteNpy(1'000'000'000'000, "abc")), "but 3 follow"));
  EXPECT_TRUE(IsRefused("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "4294967295 bytes"));
}

TEST_F(BadFile, LongerThanDeclared) {
  EXPECT_TRUE(IsRefused(ByteNpy(2, "abc"), "more data"));
  EXPECT_TRUE(IsRefused(Gzip(ByteNpy(2, "abc")), "more data"));
}

TEST_F(BadFile, CutAnywhere) {
  const std::string idx = "\0\0\x08\1\0\0\0\3abc"s;
  for (const std::string& file :
       {FixtureBytes("version2.npy"), FixtureBytes("compressed.npz"), idx, Gzip(idx)}) {
    for (size_t size = 1; size < file.size(); ++size) {
      ASSERT_TRUE(IsRefused(file.substr(0, size), "truncated")) << size << " of " << file.size();
    }
  }
}

// Bytes such as dates do not matter. Any other must be caught, not turned into wrong numbers.
TEST_F(BadFile, DamagedAnywhereNeverGivesOtherValues) {
  for (const std::string& file : {FixtureBytes("zip64.npz"), FixtureBytes("compressed.npz"),
                                  Gzip(FixtureBytes("version1.npy"))}) {
    const auto intact = ReadAll(*OpenDataset(folder_.Write("file", file)));
    for (size_t at = 0; at < file.size(); ++at) {
      std::string damaged = file;
      damaged[at] ^= static_cast<char>(1 << at % 8);
      std::unique_ptr<Dataset> dataset;
      try {
        dataset = OpenDataset(folder_.Write("file", damaged));
      } catch (const Error& error) {
        ASSERT_EQ(error.code(), ErrorCode::kBadInput) << error.what();
        continue;
      }
      for (const auto& [name, array] : ReadAll(*dataset)) {
        ASSERT_TRUE(intact.contains(name) && intact.at(name) == array) << name << ", byte " << at;
      }
    }
  }
}

}  // namespace
}  // namespace snugfit
