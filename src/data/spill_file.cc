#include "data/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "base/fail.h"

namespace snugfit {
namespace {

std::string SpillFolder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
}

[[noreturn]] void FailSpilling() {
  const char* cause = std::strerror(errno);
  Fail(ErrorCode::kSystem,
       "cannot write a temporary file in {}: {}. Set TMPDIR to a folder with room", SpillFolder(),
       cause);
}

}  // namespace

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void SpillFile::Create() {
  std::string path = SpillFolder() + "/snugfit-XXXXXX";
  descriptor_ = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor_ < 0) FailSpilling();
  try {
    reader_.emplace(path);
  } catch (...) {
    unlink(path.c_str());
    throw;
  }
  unlink(path.c_str());
}

void SpillFile::Read(int64_t offset, std::span<std::byte> target) const {
  if (target.empty()) return;
  Ensure(reader_.has_value(), "spilled data is written before it is read");
  reader_->Read(offset, target);
}

void SpillFile::Write(int64_t offset, std::span<const std::byte> bytes) {
  if (descriptor_ < 0) Create();
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) FailSpilling();
    bytes = bytes.subspan(count);
    offset += count;
  }
  size_ = std::max(size_, offset);
}

}  // namespace snugfit
