#pragma once

#include "commands.h"
#include "snugfit/data_files.h"

namespace snugfit::cli {

// A model and the data for it, as the flags name them. The model has their signature and head.
struct Task {
  Model model;
  std::unique_ptr<Dataset> data;        // null without --data
  std::unique_ptr<Dataset> validation;  // null without --val

  int64_t skipped_files() const;
};

// Says on standard error what it has skipped.
Task LoadTask(const Flags& flags);

DataOptions DataOptionsOf(const Flags& flags);

}  // namespace snugfit::cli
