#include "base/fail.h"

namespace snugfit {

void ThrowFormatted(ErrorCode code, std::string_view format, std::format_args args) {
  throw Error(code, FormatErased(format, args));
}

}  // namespace snugfit
