#include "data/files.h"

#include <zlib.h>

#include <fstream>
#include <iterator>

#include "support/temp_folder.h"

namespace snugfit {

std::string FixturePath(std::string_view name) {
  return "tests/data/fixtures/" + std::string(name);
}

std::string FixtureBytes(std::string_view name) {
  std::ifstream file(FixturePath(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string Npy(std::string_view dictionary, std::string_view data) {
  std::string file = "\x93NUMPY";
  file += {1, 0, static_cast<char>(dictionary.size()), static_cast<char>(dictionary.size() >> 8)};
  return file.append(dictionary).append(data);
}

std::string ByteNpy(int64_t count, std::string_view data) {
  return Npy("{'descr': '|u1', 'fortran_order': False, 'shape': (" + std::to_string(count) + ",)}",
             data);
}

std::string Gzip(std::string_view content) {
  const TempFolder folder;
  gzFile file = gzopen(folder.Path("gz").c_str(), "wb1");
  gzwrite(file, content.data(), content.size());
  gzclose(file);
  return folder.Read("gz");
}

std::map<std::string, Array> ReadAll(const Dataset& dataset) {
  std::map<std::string, Array> arrays;
  int index = 0;
  for (const auto& column : dataset.columns()) arrays[column.name] = ReadColumn(dataset, index++);
  return arrays;
}

}  // namespace snugfit
