#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace snugfit {

class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  std::string Path(std::string_view name) const { return folder_ / name; }
  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view content) const;
  std::string Read(std::string_view name) const;
  int FileCount() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace snugfit
