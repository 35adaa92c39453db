#include "process_memory.h"

#include <link.h>

#include "base/arithmetic.h"

namespace snugfit::cli {

// Every loaded segment counts whole, although about a third is never touched. A measurement would
// be smaller, but it varies from run to run, and a minimum budget has to hold when it is tried.
int64_t ProgramBytes() {
  int64_t bytes = 256 * kKiB;
  const auto add_segments = [](dl_phdr_info* object, size_t /*size*/, void* total) {
    for (int index = 0; index < object->dlpi_phnum; ++index) {
      if (object->dlpi_phdr[index].p_type != PT_LOAD) continue;
      *static_cast<int64_t*>(total) += RoundUp(object->dlpi_phdr[index].p_memsz, 4 * kKiB);
    }
    return 0;
  };
  dl_iterate_phdr(add_segments, &bytes);
  return bytes;
}

}  // namespace snugfit::cli
