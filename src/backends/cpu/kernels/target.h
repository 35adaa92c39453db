#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace snugfit::cpu {

struct VectorUnit {
  const char* name;
  int64_t lanes;         // floats in a vector
  int64_t tile_vectors;  // the width of the widest register tile
};

// What kernels dispatch to. Layouts depend on it, so it must not change while a program lives.
VectorUnit ActiveVectorUnit();

// The instruction sets that both this build and this CPU have, widest first.
std::vector<std::string> VectorUnitNames();

// For the whole process. The environment variable SNUGFIT_SIMD does the same.
void UseVectorUnit(const std::string& name);

}  // namespace snugfit::cpu
