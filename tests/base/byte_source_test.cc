#include "base/byte_source.h"

#include <sys/stat.h>

#include <filesystem>

#include "base/input_file.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

std::string Text(const ByteSource& source, int64_t offset, size_t count) {
  std::string text(count, '\0');
  source.Read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

TEST(ByteSource, EveryKindReadsWithinItsBoundsOnly) {
  const TempFolder folder;
  const auto padded = std::as_bytes(std::span(std::string_view("..abcde..")));
  const auto bytes = padded.subspan(2, 5);
  const std::vector<SharedBytes> sources = {
      BorrowBytes(bytes), OwnBytes({bytes.begin(), bytes.end()}),
      SliceBytes(BorrowBytes(padded), 2, 5),
      std::make_shared<InputFile>(folder.Write("a", "abcde"))};
  for (const SharedBytes& source : sources) {
    EXPECT_EQ(source->size(), 5);
    EXPECT_EQ(Text(*source, 3, 2), "de");
    EXPECT_EQ(Text(*source, 5, 0), "");
    EXPECT_TRUE(IsRejected([&] { Text(*source, 3, 3); }, {"truncated"}));
    EXPECT_TRUE(IsRejected([&] { SliceBytes(source, -1, 1); }, {"offset -1"}));
    EXPECT_TRUE(IsRejected([&] { SliceBytes(source, 1, INT64_MAX); }, {"the 5 that exist"}));
  }
}

TEST(InputFile, OutlivesAReplacementOfItsPath) {
  const TempFolder folder;
  const InputFile file(folder.Write("a", "old"));
  std::filesystem::rename(folder.Write("b", "newer"), folder.Path("a"));
  EXPECT_EQ(Text(file, 0, 3), "old");
  EXPECT_NO_THROW(file.RequireUnchanged());
}

TEST(InputFile, NoticesAWriteInPlace) {
  const TempFolder folder;
  const InputFile file(folder.Write("a", "old"));
  folder.Write("a", "newer");
  EXPECT_TRUE(IsRejected([&] { file.RequireUnchanged(); }, {"has changed"}));
}

TEST(InputFile, RefusesAnythingButARegularFile) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo(folder.Path("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(IsRejected([&] { const InputFile file(folder.Path("pipe")); }, {"not a regular"}));
  EXPECT_TRUE(IsRejected([&] { const InputFile file(folder.Path("")); }, {"a folder"}));
  EXPECT_TRUE(IsRejected([&] { const InputFile file(folder.Path("absent")); }, {"No such file"}));
}

}  // namespace
}  // namespace snugfit
