#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/input_file.h"

namespace snugfit::onnx {

// The files that hold a model's external data. Each is held open from its first use.
class SideFiles {
 public:
  // `model` is null for a model in memory, which has no folder and so no external data.
  explicit SideFiles(std::shared_ptr<const InputFile> model) : model_(std::move(model)) {}

  // Rejects a location that leads out of the model's folder, by its name or through a link.
  SharedBytes Open(const std::string& location);

  // Whether `path` names one of them.
  bool Holds(const std::string& path) const;
  void RequireNotHeld(const std::string& path) const;
  bool IsModel(const std::string& path) const;
  // Checks the model's own file too.
  void RequireUnchanged() const;

 private:
  std::string Resolve(const std::string& location) const;

  std::shared_ptr<const InputFile> model_;
  std::map<std::string, std::shared_ptr<const InputFile>> files_;  // by location
};

}  // namespace snugfit::onnx
