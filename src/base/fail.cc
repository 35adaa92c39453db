#include "base/fail.h"

namespace snugfit {

void ThrowFormatted(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

}  // namespace snugfit
