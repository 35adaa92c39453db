#include <gmock/gmock.h>

#include "backends/cpu/kernels/target.h"
#include "support/errors.h"

namespace snugfit::cpu {
namespace {

// The other tests loop over the names, and would check nothing if there were none.
TEST(VectorUnit, TheActiveOneIsListed) {
  EXPECT_THAT(VectorUnitNames(), testing::Contains(ActiveVectorUnit().name));
}

TEST(VectorUnit, AnUnknownNameIsRefusedWithTheChoices) {
  EXPECT_TRUE(IsRejected([] { UseVectorUnit("MMX"); }, {"MMX", ActiveVectorUnit().name}));
}

#ifdef __aarch64__
TEST(VectorUnit, IsNeonOnArm) {
  // Later releases of Highway call it NEON_WITHOUT_AES.
  EXPECT_THAT(ActiveVectorUnit().name, testing::StartsWith("NEON"));
  EXPECT_EQ(ActiveVectorUnit().lanes, 4);
}
#endif

}  // namespace
}  // namespace snugfit::cpu
