#include "data/pictures/picture_list.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "data/label_names.h"
#include "data/pictures/picture_file.h"

namespace snugfit {
namespace {

namespace fs = std::filesystem;

constexpr int kMostDepth = 16;

// A file with such a name is meant as a picture, and so is an error if it is none.
bool HasPictureExtension(const fs::path& path) {
  const std::string extension = Lowercase(path.extension().string());
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png";
}

fs::file_type TypeBehindLinks(const fs::path& path) {
  std::error_code broken_link;
  return fs::status(path, broken_link).type();
}

// Training on such a folder would teach a model to tell "train" from "test".
bool NamesSplits(const std::vector<std::string>& labels) {
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(labels, [&](const std::string& label) {
      return std::ranges::contains(names, Lowercase(label));
    });
  };
  return has({"train", "training"}) && has({"val", "valid", "validation", "test", "testing"});
}

}  // namespace

PictureList::PictureList(const std::string& path, const PictureForm& form) : form_(form) {
  if (TypeBehindLinks(path) != fs::file_type::directory) {
    AddPicture(path);
    return;
  }
  for (const std::string& name : ListNames(path)) {
    const fs::path folder = fs::path(path) / name;
    if (TypeBehindLinks(folder) != fs::file_type::directory) {
      ++skipped_files_;
      continue;
    }
    const int64_t before = size();
    AddFolder(folder, 1);
    if (size() == before) continue;
    RequireLabel(name);
    labels_.push_back(name);
  }
  if (size() == 0) {
    Reject(
        "{} has no folder with JPEG or PNG pictures; it needs one for each class ({} other files "
        "were skipped)",
        path, skipped_files_);
  }
  if (NamesSplits(labels_)) {
    Reject(
        "the folders of {} ({}) are parts of a dataset, not classes; give one of them as --data, "
        "and another as --val",
        path, QuoteSome(labels_));
  }
}

// Without what systems leave behind, such as ._photo.jpg, which is no picture.
std::vector<std::string> PictureList::ListNames(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") {
      ++skipped_files_;
    } else {
      names.push_back(std::move(name));
    }
  }
  if (error) Reject("cannot list {}: {}", folder.string(), error.message());
  std::ranges::sort(names);
  listing_bytes_ = std::max(listing_bytes_, HeapBytesOf(names));
  return names;
}

void PictureList::AddFolder(const fs::path& folder, int depth) {
  if (depth > kMostDepth) {
    Reject("{} lies more than {} folders deep; a link may lead in a circle", folder.string(),
           kMostDepth);
  }
  for (const std::string& name : ListNames(folder)) {
    const fs::path path = folder / name;
    const fs::file_type type = TypeBehindLinks(path);
    if (type == fs::file_type::directory) {
      AddFolder(path, depth + 1);
    } else if (HasPictureExtension(path) ||
               (type == fs::file_type::regular && HasPictureMagic(path))) {
      AddPicture(path);
    } else {
      ++skipped_files_;
    }
  }
}

void PictureList::AddPicture(const std::string& path) {
  decoding_bytes_ = std::max(decoding_bytes_, PictureDecodingBytes(path, form_));
  paths_.Write(paths_.size(), std::as_bytes(std::span(path)));
  path_starts_.push_back(paths_.size());
  classes_.push_back(static_cast<int32_t>(labels_.size()));
}

std::string PictureList::PathOf(int64_t picture) const {
  std::string path(path_starts_[picture + 1] - path_starts_[picture], '\0');
  paths_.Read(path_starts_[picture], std::as_writable_bytes(std::span(path)));
  return path;
}

int64_t PictureList::held_bytes() const {
  // A vector that grows is there twice for a moment.
  return 2 * size() * (sizeof(int64_t) + sizeof(int32_t)) + HeapBytesOf(labels_) + listing_bytes_;
}

}  // namespace snugfit
