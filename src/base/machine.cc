#include "base/machine.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/arithmetic.h"

namespace snugfit {
namespace {

// Empty if the file is not there. Files under /proc and /sys do not tell their size.
std::string ReadKernelFile(const std::string& path) {
  std::string text(8 * kKiB, '\0');
  FILE* file = std::fopen(path.c_str(), "re");
  text.resize(file == nullptr ? 0 : std::fread(text.data(), 1, text.size(), file));
  if (file != nullptr) std::fclose(file);
  return text;
}

// The positive number after the first `key` in a file. No limit reads as "max" or as -1.
std::optional<int64_t> ReadNumber(const std::string& path, std::string_view key = "") {
  const std::string text = ReadKernelFile(path);
  const size_t found = text.find(key);
  if (found == std::string::npos) return std::nullopt;
  const size_t begin = std::min(text.find_first_not_of(' ', found + key.size()), text.size());
  int64_t number = 0;
  std::from_chars(text.data() + begin, text.data() + text.size(), number);
  return number > 0 ? std::optional(number) : std::nullopt;
}

// The folders of this process's cgroup and of its ancestors, whose limits all bind: in version 2's
// one hierarchy, and in version 1's for `controller`.
std::vector<std::string> CgroupFolders(const std::string& controller) {
  const std::string text = "\n" + ReadKernelFile("/proc/self/cgroup");
  std::vector<std::string> folders;
  for (const std::string& key :
       {std::string("\n0:"), ":" + controller + ":", ":" + controller + ","}) {
    const size_t begin = text.find('/', text.find(key));
    if (begin == std::string::npos) continue;
    const std::string root = key[0] == '\n' ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + controller;
    std::string path = text.substr(begin, text.find('\n', begin) - begin) + "/";
    while (!path.empty()) {
      folders.push_back(root + path);
      path.pop_back();
      path.resize(path.rfind('/') + 1);
    }
  }
  return folders;
}

}  // namespace

int UsableCores() {
  cpu_set_t affinity;
  int64_t cores = sched_getaffinity(0, sizeof(affinity), &affinity) == 0 ? CPU_COUNT(&affinity) : 1;
  const auto limit = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period) cores = std::min(cores, CeilDiv(*quota, *period));
  };
  for (const std::string& folder : CgroupFolders("cpu")) {
    limit(ReadNumber(folder + "cpu.max"), ReadNumber(folder + "cpu.max", " "));
    limit(ReadNumber(folder + "cpu.cfs_quota_us"), ReadNumber(folder + "cpu.cfs_period_us"));
  }
  return static_cast<int>(cores);
}

int64_t AvailableMemoryBytes() {
  const std::optional<int64_t> kib = ReadNumber("/proc/meminfo", "MemAvailable:");
  int64_t bytes = kib ? *kib * kKiB : std::numeric_limits<int64_t>::max();
  for (const std::string& folder : CgroupFolders("memory")) {
    // Cached files count toward a cgroup's usage, but give way; anonymous memory does not.
    for (const auto& [file, used] :
         {std::pair{"memory.max", "anon "}, {"memory.limit_in_bytes", "total_rss "}}) {
      if (const std::optional<int64_t> limit = ReadNumber(folder + file)) {
        bytes = std::min(bytes, *limit - ReadNumber(folder + "memory.stat", used).value_or(0));
      }
    }
  }
  return std::max<int64_t>(bytes, 0);
}

}  // namespace snugfit
