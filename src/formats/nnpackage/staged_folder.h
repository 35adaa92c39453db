#pragma once

#include <filesystem>
#include <string>

namespace snugfit::nnpackage {

// A package that is written beside its path and swapped in on Commit(), so that the path holds
// either its old content or all of the new. Without a Commit() nothing is left behind.
class StagedFolder {
 public:
  // Throws unless `path` is free, an empty folder or a package, and is either `source` itself or
  // apart from it.
  StagedFolder(const std::string& path, std::filesystem::path source);
  ~StagedFolder();
  StagedFolder(const StagedFolder&) = delete;
  StagedFolder& operator=(const StagedFolder&) = delete;

  // Where to write a file of the package. Its folder exists.
  std::string Prepare(const std::filesystem::path& relative) const;
  // Takes from the source whatever has not been written, and swaps.
  void Commit();

 private:
  void CopyTheRest() const;

  std::filesystem::path source_;
  std::filesystem::path target_;
  std::filesystem::path staged_;
};

}  // namespace snugfit::nnpackage
