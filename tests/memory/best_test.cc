#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "memory/block_table.h"
#include "memory/sample_problems.h"
#include "memory/search.h"
#include "snugfit/allocation.h"

namespace snugfit {
namespace {

Allocation AllocateValidly(std::span<const Block> blocks, const AllocationOptions& options) {
  Allocation allocation = Allocate(blocks, options);
  ValidateAllocation(blocks, allocation, options.alignment);
  return allocation;
}

// Tries every offset for every block after those that already have one.
bool FitsByBruteForce(std::span<const Block> blocks, int64_t capacity,
                      std::vector<int64_t>& offsets) {
  if (offsets.size() == blocks.size()) return true;
  const Block& block = blocks[offsets.size()];
  for (int64_t offset = 0; offset + block.size <= capacity; ++offset) {
    bool is_free = true;
    for (size_t i = 0; i < offsets.size() && is_free; ++i) {
      is_free = blocks[i].upper <= block.lower || block.upper <= blocks[i].lower ||
                offsets[i] + blocks[i].size <= offset || offset + block.size <= offsets[i];
    }
    if (!is_free) continue;
    offsets.push_back(offset);
    if (FitsByBruteForce(blocks, capacity, offsets)) return true;
    offsets.pop_back();
  }
  return false;
}

TEST(Best, MatchesBruteForce) {
  int above_bound = 0;
  for (uint32_t seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<Block> blocks = EvenlyLoaded(seed, 10 + seed % 10, 8 + seed % 3);
    const Problem problem = MakeProblem(blocks, 1);
    int64_t optimum = problem.lower_bound;
    for (std::vector<int64_t> offsets; !FitsByBruteForce(blocks, optimum, offsets);) ++optimum;
    ASSERT_EQ(AllocateValidly(blocks, {}).arena_bytes, optimum);
    // The search on its own, since a heuristic may have found the above.
    ASSERT_TRUE(SearchPlacement(problem, optimum, kDefaultEffort, seed).placement);
    if (optimum == problem.lower_bound) continue;
    ASSERT_TRUE(SearchPlacement(problem, optimum - 1, kDefaultEffort, seed).impossible);
    ++above_bound;
  }
  EXPECT_GT(above_bound, 20);
}

TEST(Best, RebuildsPerfectPackings) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    EXPECT_EQ(AllocateValidly(PerfectPacking(seed, 2 * seed, 1000), {}).arena_bytes, 1000) << seed;
  }
}

TEST(Best, MeetsTheBoundOfTrainingStepsWithQuickEffort) {
  constexpr int kCases = 70;
  int at_bound = 0;
  for (uint32_t seed = 0; seed < kCases; ++seed) {
    const Allocation allocation = AllocateValidly(TrainingStep(seed, 10 + 5 * seed),
                                                  {.alignment = 64, .effort = kQuickEffort});
    EXPECT_LE(allocation.arena_bytes, allocation.lower_bound_bytes * 1.01) << seed;
    at_bound += allocation.arena_bytes == allocation.lower_bound_bytes;
  }
  EXPECT_GE(at_bound, kCases * 9 / 10);
}

TEST(Best, PlansTwentyThousandBlocks) {
  const std::vector<Block> blocks = TrainingStep(1, 4000);
  ASSERT_GT(blocks.size(), 20'000);
  const Allocation allocation = AllocateValidly(blocks, {.alignment = 64, .effort = kQuickEffort});
  EXPECT_LE(allocation.arena_bytes, allocation.lower_bound_bytes * 1.01);
}

TEST(Best, ImprovesWithEffortWhereItMissesTheBound) {
  const std::vector<Block> blocks = EvenlyLoaded(1, 300, 1000);
  std::vector<int64_t> arenas;
  for (const int64_t effort : {0, 100'000, 1'000'000, 10'000'000}) {
    const Allocation allocation = AllocateValidly(blocks, {.effort = effort});
    ASSERT_GT(allocation.arena_bytes, allocation.lower_bound_bytes);
    arenas.push_back(allocation.arena_bytes);
  }
  EXPECT_TRUE(std::ranges::is_sorted(arenas, std::greater()));
  EXPECT_LT(arenas.back(), arenas.front());
}

TEST(Best, FitsTheArenaItReachedWhenThatIsTheCapacity) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    const std::vector<Block> blocks = EvenlyLoaded(seed, 100, 1000);
    AllocationOptions options{.capacity = 1000, .effort = 1'000'000};
    options.capacity = AllocateValidly(blocks, options).arena_bytes;
    EXPECT_LE(AllocateValidly(blocks, options).arena_bytes, options.capacity) << seed;
  }
}

TEST(Best, FitsTheMiniMallocProblemsInAnyOrder) {
  constexpr int64_t kCapacity = 1'048'576;
  const std::string folder = "../shared/planner";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is absent";
  for (char name = 'A'; name <= 'K'; ++name) {
    const BlockTable table(folder + "/" + name + ".1048576.csv", 1);
    std::vector<Block> blocks(table.blocks().begin(), table.blocks().end());
    for (uint32_t seed = 0; seed < 4; ++seed) {
      EXPECT_LE(AllocateValidly(blocks, {.capacity = kCapacity}).arena_bytes, kCapacity) << name;
      std::ranges::shuffle(blocks, std::mt19937(seed));
      for (Block& block : blocks) block = {-block.upper, -block.lower, block.size};
    }
  }
}

}  // namespace
}  // namespace snugfit
