#include "base/atomic_file.h"

#include <filesystem>

#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

namespace fs = std::filesystem;

TEST(AtomicFile, LeavesNothingWithoutACommit) {
  const TempFolder folder;
  AtomicFile(folder.Path("a")).Write("new");
  EXPECT_EQ(folder.FileCount(), 0);
}

TEST(AtomicFile, KeepsTheOldContentUntilTheCommit) {
  const TempFolder folder;
  AtomicFile file(folder.Write("a", "old"));
  file.Write("new");
  EXPECT_EQ(folder.Read("a"), "old");
  file.Commit();
  EXPECT_EQ(folder.Read("a"), "new");
  EXPECT_EQ(folder.FileCount(), 1);
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const TempFolder folder;
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.Write("a", "old"), kPrivate);
  fs::create_symlink("a", folder.Path("link"));
  AtomicFile file(folder.Path("link"));
  file.Write("new");
  file.Commit();
  EXPECT_TRUE(fs::is_symlink(folder.Path("link")));
  EXPECT_EQ(folder.Read("a"), "new");
  EXPECT_EQ(fs::status(folder.Path("a")).permissions(), kPrivate);
}

TEST(AtomicFile, StreamsASourceLongerThanItsBuffer) {
  const TempFolder folder;
  std::string content;
  while (content.size() <= 2 * AtomicFile::kCopyBytes) content += std::to_string(content.size());
  AtomicFile file(folder.Path("a"));
  file.Write(*BorrowBytes(std::as_bytes(std::span(content))));
  file.Commit();
  EXPECT_EQ(folder.Read("a"), content);
}

TEST(AtomicFile, RefusesAnImpossiblePathAtOnce) {
  const TempFolder folder;
  EXPECT_TRUE(IsRejected([&] { const AtomicFile file(folder.Path("")); }, {"a folder"}));
  EXPECT_TRUE(IsRejected([&] { const AtomicFile file(folder.Path("absent/a")); }, {"absent/a"}));
}

}  // namespace
}  // namespace snugfit
