#pragma once

#include <map>
#include <string>

#include "base/byte_source.h"

namespace snugfit::nnpackage {

// A configuration file: `key=value` lines, where `#` starts a comment.
std::map<std::string, std::string> ParseSettings(const ByteSource& file);

}  // namespace snugfit::nnpackage
