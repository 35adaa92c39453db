#include "base/stale_files.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

namespace snugfit {
namespace {

namespace fs = std::filesystem;

const fs::file_time_type kProcessStart = fs::file_time_type::clock::now();

// An id alone does not tell: in a container every start has the same one, and a writer in another
// container has one that means nothing here. So the file must also be older than this process.
bool IsStale(const fs::path& file) {
  const std::string name = file.filename();
  int process = 0;
  int used = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths bar an overflow
  if (std::sscanf(name.c_str(), ".snugfit-%9d-%*9d.tmp%n", &process, &used) != 1 ||
      used != std::ssize(name) || process < 1) {
    return false;
  }
  std::error_code error;
  if (fs::last_write_time(file, error) >= kProcessStart || error) return false;
  return process == getpid() || (kill(process, 0) != 0 && errno == ESRCH);
}

}  // namespace

void RemoveStaleFilesBeside(const std::string& path) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(fs::absolute(path, error), error).parent_path();
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (IsStale(entry->path())) unlink(entry->path().c_str());
  }
}

}  // namespace snugfit
