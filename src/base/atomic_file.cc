#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/fail.h"

namespace snugfit {

AtomicFile::AtomicFile(const std::string& path) {
  if (path.empty()) Reject("the output path is empty");
  // A link keeps pointing at its file, which is the one replaced.
  std::error_code error;
  path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) Reject("cannot write {}: {}", path, error.message());

  struct stat existing{};
  const bool replaces = stat(path_.c_str(), &existing) == 0;
  if (replaces && !S_ISREG(existing.st_mode)) {
    Reject("cannot write {}: it is {}", path,
           S_ISDIR(existing.st_mode) ? "a folder" : "not a regular file");
  }
  static std::atomic<int> serial = 0;
  do {
    temporary_path_ = std::filesystem::path(path_).replace_filename(
        Format(".snugfit-{}-{}.tmp", getpid(), serial++));
    descriptor_ = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) Reject("cannot write {}: {}", path, std::strerror(errno));
  if (replaces) fchmod(descriptor_, existing.st_mode & 0777);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFile::Write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailWriting();
    bytes = bytes.subspan(count);
  }
}

void AtomicFile::Write(const ByteSource& source) {
  std::vector<std::byte> buffer(std::min(kCopyBytes, source.size()));
  for (int64_t offset = 0; offset < source.size(); offset += kCopyBytes) {
    const auto chunk = std::span(buffer).first(std::min(kCopyBytes, source.size() - offset));
    source.Read(offset, chunk);
    Write(chunk);
  }
}

void AtomicFile::Commit() {
  if (fsync(descriptor_) != 0 || rename(temporary_path_.c_str(), path_.c_str()) != 0) FailWriting();
  temporary_path_.clear();
  // The rename is durable once its folder is. Not every file system can sync one.
  const int folder = open(std::filesystem::path(path_).parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

void AtomicFile::FailWriting() const {
  Fail(ErrorCode::kSystem, "cannot write {}: {}", path_, std::strerror(errno));
}

}  // namespace snugfit
