#include "base/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/fail.h"

namespace snugfit {
namespace {

int64_t ModifiedNs(const struct stat& status) {
  return status.st_mtim.tv_sec * int64_t{1'000'000'000} + status.st_mtim.tv_nsec;
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // O_NONBLOCK keeps a named pipe from blocking here; regular files ignore it.
  descriptor_ = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor_ < 0) Reject("cannot open {}: {}", path_, std::strerror(errno));
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    Reject("{} is {}", path_, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
  }
  size_ = status.st_size;
  modified_ns_ = ModifiedNs(status);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::Read(int64_t offset, std::span<std::byte> target) const {
  while (!target.empty()) {
    const ssize_t count = pread(descriptor_, target.data(), target.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) Fail(ErrorCode::kSystem, "cannot read {}: {}", path_, std::strerror(errno));
    if (count == 0) Reject("{} is truncated: it has no byte at offset {}", path_, offset);
    target = target.subspan(count);
    offset += count;
  }
}

void InputFile::RequireUnchanged() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || status.st_size != size_ ||
      ModifiedNs(status) != modified_ns_) {
    Reject("{} has changed since it was opened", path_);
  }
}

}  // namespace snugfit
