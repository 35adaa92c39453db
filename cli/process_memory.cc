#include "process_memory.h"

#include <link.h>

#include "base/arithmetic.h"

namespace snugfit::cli {

// Worked out from the sizes of the loaded segments. Measuring would give a figure that varies from
// run to run, and a minimum budget has to hold when it is tried. No command touches the kernels of
// other instruction sets, so five sixths of the program count, and two thirds of the system's
// libraries.
int64_t ProgramBytes() {
  int64_t bytes = 256 * kKiB;
  const auto add_segments = [](dl_phdr_info* object, size_t /*size*/, void* total) {
    const bool is_library = object->dlpi_name[0] != '\0';
    for (int index = 0; index < object->dlpi_phnum; ++index) {
      if (object->dlpi_phdr[index].p_type != PT_LOAD) continue;
      const int64_t size = RoundUp(object->dlpi_phdr[index].p_memsz, 4 * kKiB);
      *static_cast<int64_t*>(total) += is_library ? size * 2 / 3 : size * 5 / 6;
    }
    return 0;
  };
  dl_iterate_phdr(add_segments, &bytes);
  return bytes;
}

}  // namespace snugfit::cli
