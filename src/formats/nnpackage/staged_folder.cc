#include "formats/nnpackage/staged_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/atomic_file.h"
#include "base/fail.h"
#include "base/input_file.h"
#include "formats/nnpackage/manifest.h"

namespace snugfit::nnpackage {
namespace {

namespace fs = std::filesystem;

// Both are canonical.
bool Contains(const fs::path& outer, const fs::path& inner) {
  return outer != inner && std::ranges::mismatch(outer, inner).in1 == outer.end();
}

}  // namespace

StagedFolder::StagedFolder(const std::string& path, fs::path source) : source_(std::move(source)) {
  if (path.empty()) Reject("the output path is empty");
  try {
    target_ = fs::weakly_canonical(fs::absolute(path));
    if (!target_.has_filename()) target_ = target_.parent_path();
    if (Contains(source_, target_) || Contains(target_, source_)) {
      Reject("cannot write {}: it and the package {} lie within one another", path,
             source_.string());
    }
    if (fs::exists(target_) && !fs::exists(target_ / kManifestPath) &&
        !(fs::is_directory(target_) && fs::is_empty(target_))) {
      Reject("cannot write {}: it exists, and is neither an nnpackage nor an empty folder", path);
    }
    for (int serial = 0; staged_.empty() || !fs::create_directory(staged_); ++serial) {
      staged_ = target_.parent_path() / Format(".snugfit-{}-{}.folder", getpid(), serial);
    }
  } catch (const fs::filesystem_error& error) {
    Reject("cannot write {}: {}", path, error.code().message());
  }
}

StagedFolder::~StagedFolder() {
  std::error_code ignored;
  fs::remove_all(staged_, ignored);
}

std::string StagedFolder::Prepare(const fs::path& relative) const {
  const fs::path path = staged_ / relative;
  std::error_code ignored;  // writing the file reports it
  fs::create_directories(path.parent_path(), ignored);
  return path;
}

void StagedFolder::CopyTheRest() const {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(source_)) {
    const fs::path copy = staged_ / entry.path().lexically_relative(source_);
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, copy);
    } else if (entry.is_directory()) {
      fs::create_directory(copy);
    } else if (!fs::exists(copy)) {
      AtomicFile file(copy);
      file.Write(InputFile(entry.path()));
      file.Commit();
    }
  }
}

void StagedFolder::Commit() {
  try {
    CopyTheRest();
    // After an exchange the old package lies at the staged path, and goes with it.
    const unsigned flags = fs::exists(target_ / kManifestPath) ? RENAME_EXCHANGE : 0;
    if (renameat2(AT_FDCWD, staged_.c_str(), AT_FDCWD, target_.c_str(), flags) != 0) {
      Fail(ErrorCode::kSystem, "cannot write {}: {}", target_.string(), std::strerror(errno));
    }
  } catch (const fs::filesystem_error& error) {
    Fail(ErrorCode::kSystem, "cannot write {}: {}", target_.string(), error.what());
  }
}

}  // namespace snugfit::nnpackage
