#include "support/temp_folder.h"

#include <cstdlib>
#include <fstream>
#include <iterator>

namespace snugfit {

TempFolder::TempFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "snugfit-test-XXXXXX";
  folder_ = mkdtemp(pattern.data());
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string TempFolder::Write(std::string_view name, std::string_view content) const {
  std::ofstream(Path(name), std::ios::binary) << content;
  return Path(name);
}

std::string TempFolder::Read(std::string_view name) const {
  std::ifstream file(Path(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

int TempFolder::FileCount() const {
  return static_cast<int>(std::distance(std::filesystem::directory_iterator(folder_), {}));
}

}  // namespace snugfit
