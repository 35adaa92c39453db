#include "formats/onnx/side_files.h"

#include <algorithm>
#include <filesystem>

#include "base/fail.h"

namespace snugfit::onnx {
namespace {

namespace fs = std::filesystem;

// Absolute, and with every link followed. Empty if that fails.
fs::path RealPath(const fs::path& path) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(path, error), error);
}

bool Contains(const fs::path& folder, const fs::path& file) {
  const fs::path relative = file.lexically_relative(folder);
  return !folder.empty() && !relative.empty() && *relative.begin() != "..";
}

}  // namespace

SharedBytes SideFiles::Open(const std::string& location) {
  if (!files_.contains(location)) files_[location] = std::make_shared<InputFile>(Resolve(location));
  return files_[location];
}

bool SideFiles::Holds(const std::string& path) const {
  const std::string real = RealPath(path);
  return std::ranges::any_of(files_, [&](const auto& file) { return file.second->path() == real; });
}

void SideFiles::RequireNotHeld(const std::string& path) const {
  if (Holds(path)) Reject("cannot write {}: it holds the model's external data", path);
}

bool SideFiles::IsModel(const std::string& path) const {
  return model_ && RealPath(path) == RealPath(model_->path());
}

void SideFiles::RequireUnchanged() const {
  if (model_) model_->RequireUnchanged();
  for (const auto& [location, file] : files_) file->RequireUnchanged();
}

std::string SideFiles::Resolve(const std::string& location) const {
  if (!model_) {
    Reject("its data is in '{}', so the model must be opened by its path", location);
  }
  const fs::path folder = RealPath(fs::path(model_->path()).replace_filename("."));
  const fs::path file = RealPath(folder / location);
  // A model that is itself a link, as in a download cache, also owns the folder it really lies in.
  const bool inside =
      Contains(folder, file) || Contains(RealPath(model_->path()).parent_path(), file);
  if (!inside || fs::path(location).is_absolute() || location.contains('\0')) {
    Reject("its external data '{}' lies outside the model's folder", location);
  }
  return file;
}

}  // namespace snugfit::onnx
