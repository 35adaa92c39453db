#include "base/format.h"

namespace snugfit {

std::string FormatErased(std::string_view format, std::format_args args) {
  return std::vformat(format, args);
}

}  // namespace snugfit
