#include <gtest/gtest.h>

#include "snugfit/allocation.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

constexpr std::string_view kProblem = "id,lower,upper,size\na,0,2,4\n007,1,3,8\n";
constexpr std::string_view kSolution = "id,lower,upper,size,offset\na,0,2,4,0\n007,1,3,8,4\n";

std::string Solve(std::string_view problem) {
  const TempFolder folder;
  SolveAllocationCsv(folder.Write("problem.csv", problem), folder.Path("solution.csv"),
                     {Planner::kFirstFit});
  return folder.Read("solution.csv");
}

testing::AssertionResult IsRefused(const std::string& problem,
                                   std::initializer_list<std::string_view> parts) {
  return IsRejected([&] { Solve(problem); }, parts);
}

TEST(SolveAllocationCsv, GivesOneSolutionHoweverTheTableWasSaved) {
  for (const std::string_view problem : std::initializer_list<std::string_view>{
           kProblem, kSolution, "\xEF\xBB\xBFID;Lower;Upper;SIZE\r\na;0;2;4,0\r\n007;1;3;8,0\r\n",
           "Buffers, by size\n\nid,lower,upper,size\n,,,\na,0,2,4\n\n007,1,3,8",
           "size, offset, \"id\", upper, lower\n4, 99, \"a\", 2, 0\n8, , 007, 3, 1\n"}) {
    EXPECT_EQ(Solve(problem), kSolution) << problem;
  }
}

TEST(SolveAllocationCsv, KeepsIdsAndOtherColumnsAsText) {
  EXPECT_EQ(Solve("Note,id,lower,upper,size\n\"x, y\",=A1,-2,-1,4\n@z,-1,0,1,4\n"),
            "id,lower,upper,size,Note,offset\n'=A1,-2,-1,4,\"x, y\",0\n-1,0,1,4,'@z,0\n");
}

TEST(SolveAllocationCsv, SolvesATableWithoutRows) {
  EXPECT_EQ(Solve("id,lower,upper,size\n"), "id,lower,upper,size,offset\n");
}

TEST(SolveAllocationCsv, NamesTheLineAndTheCause) {
  EXPECT_TRUE(IsRefused("", {"problem.csv", "no header"}));
  EXPECT_TRUE(IsRefused("a,0,2,4\n", {"no header"}));
  EXPECT_TRUE(IsRefused("\nid,lower,upper,bytes\n", {"line 2", "no column 'size'"}));
  EXPECT_TRUE(IsRefused("id,lower,upper,size,Size\n", {"line 1", "two columns", "'size'"}));
  EXPECT_TRUE(IsRefused("id,lower,upper,size,alignment\na,0,1,1,8\n", {"line 2", "alignment 8"}));
  const std::string start(kProblem);
  EXPECT_TRUE(IsRefused(start + "b,0,2\n", {"line 4", "size is ''"}));
  EXPECT_TRUE(IsRefused(start + "b,0,2,1,024\n", {"line 4", "5 fields"}));
  EXPECT_TRUE(IsRefused(start + "b,0,2.5,1\n", {"line 4", "upper is '2.5'"}));
  EXPECT_TRUE(IsRefused(start + "b,0,2,-1\n", {"line 4", "size -1"}));
  EXPECT_TRUE(IsRefused(start + "b,2,2,1\n", {"line 4", "upper 2", "lower 2"}));
  EXPECT_TRUE(IsRefused(start + "Total,1,5,12\n", {"line 4", "total"}));
}

TEST(SolveAllocationCsv, OverCapacityWritesNothingAndNamesOneThatWorks) {
  const TempFolder folder;
  // First fit needs 5 bytes where 4 are live.
  const std::string problem =
      folder.Write("problem.csv", "id,lower,upper,size\na,0,1,1\nb,0,2,2\nc,1,2,2\n");
  const std::string solution = folder.Write("solution.csv", "old");
  const auto minimum_named = [&](Planner planner, int64_t capacity) -> std::optional<int64_t> {
    try {
      SolveAllocationCsv(problem, solution, {.planner = planner, .capacity = capacity});
      return std::nullopt;
    } catch (const BudgetError& error) {
      return error.minimum_bytes();
    }
  };
  EXPECT_EQ(minimum_named(Planner::kFirstFit, 4), 5);
  EXPECT_EQ(minimum_named(Planner::kBest, 3), 4);
  EXPECT_EQ(folder.Read("solution.csv"), "old");
  EXPECT_EQ(folder.FileCount(), 2);
  EXPECT_EQ(minimum_named(Planner::kBest, 4), std::nullopt);
}

TEST(SolveAllocationCsv, NeedsNoSolutionFile) {
  const TempFolder folder;
  EXPECT_EQ(SolveAllocationCsv(folder.Write("problem.csv", kProblem), {}, {}).arena_bytes, 12);
  EXPECT_EQ(folder.FileCount(), 1);
}

}  // namespace
}  // namespace snugfit
