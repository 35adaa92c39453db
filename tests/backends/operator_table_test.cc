#include "backends/operator_table.h"

#include "support/oracle.h"

namespace snugfit {
namespace {

void Check(void (*add_cases)(OperatorTable&)) {
  OperatorTable table;
  add_cases(table);
  for (const auto& [name, recipe, seed] : table.cases) {
    SCOPED_TRACE(name);
    try {
      const Oracle oracle(recipe, seed);
      ForEachVectorUnit([&] {
        for (const int threads : {1, 3}) EXPECT_TRUE(oracle.Accepts(oracle.graph(), threads));
      });
      EXPECT_TRUE(oracle.AcceptsBatched(oracle.graph()));
    } catch (const std::exception& error) {
      ADD_FAILURE() << "seed " << seed << ": " << error.what();
    }
  }
}

TEST(OperatorTable, Elementwise) { Check(AddElementwiseCases); }
TEST(OperatorTable, Movement) { Check(AddMovementCases); }
TEST(OperatorTable, Reductions) { Check(AddReduceCases); }
TEST(OperatorTable, Windows) { Check(AddWindowCases); }
TEST(OperatorTable, MatrixProducts) { Check(AddMatrixCases); }

}  // namespace
}  // namespace snugfit
