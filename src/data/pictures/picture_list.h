#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/pictures/decoder.h"
#include "data/spill_file.h"

namespace snugfit {

// The pictures of a folder that has a folder for each class, in the order of their paths, or a
// single picture. Every header is checked. The paths are kept on disk.
class PictureList {
 public:
  PictureList(const std::string& path, const PictureForm& form);

  int64_t size() const { return std::ssize(classes_); }
  std::string PathOf(int64_t picture) const;
  const std::vector<int32_t>& classes() const { return classes_; }
  const std::vector<std::string>& labels() const { return labels_; }  // none for a single picture
  int64_t skipped_files() const { return skipped_files_; }

  int64_t decoding_bytes() const { return decoding_bytes_; }  // for the picture that takes most
  int64_t held_bytes() const;

 private:
  std::vector<std::string> ListNames(const std::filesystem::path& folder);
  void AddFolder(const std::filesystem::path& folder, int depth);
  void AddPicture(const std::string& path);

  PictureForm form_;
  SpillFile paths_;
  std::vector<int64_t> path_starts_ = {0};  // and then the end
  std::vector<int32_t> classes_;
  std::vector<std::string> labels_;
  int64_t skipped_files_ = 0;
  int64_t decoding_bytes_ = 0;
  int64_t listing_bytes_ = 0;  // for the largest folder
};

}  // namespace snugfit
