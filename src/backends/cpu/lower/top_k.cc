#include "graph/ops/top_k.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "backends/cpu/lower/parts.h"
#include "backends/cpu/lower/rules.h"
#include "base/convert.h"

namespace snugfit::cpu {
namespace {

// An unsigned number that sorts as `value` does, so that one selection serves every type.
template <class T>
uint64_t KeyOf(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(static_cast<int64_t>(value)) ^ (std::is_signed_v<T> ? kSign : 0);
  } else {
    if (std::isnan(value)) return UINT64_MAX;
    // Adding zero makes -0 into 0. A negative number has all its bits flipped.
    const auto bits = std::bit_cast<int64_t>(static_cast<double>(value) + 0.0);
    return static_cast<uint64_t>(bits) ^ (static_cast<uint64_t>(bits >> 63) | kSign);
  }
}

void FillKeys(DType dtype, Extreme extreme, const std::byte* row, std::span<uint64_t> keys) {
  const uint64_t flip = extreme == Extreme::kLargest ? 0 : UINT64_MAX;
  VisitDType(dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      for (size_t i = 0; i < keys.size(); ++i)
        keys[i] = KeyOf(reinterpret_cast<const T*>(row)[i]) ^ flip;
    }
  });
}

// `best` is a heap with the worst of the best so far on top.
void PickLargest(std::span<const uint64_t> keys, std::span<int64_t> best) {
  if (best.size() == 1) {
    best[0] = std::ranges::max_element(keys) - keys.begin();
    return;
  }
  const auto better = [&](int64_t a, int64_t b) {
    return keys[a] != keys[b] ? keys[a] > keys[b] : a < b;
  };
  std::iota(best.begin(), best.end(), 0);
  std::make_heap(best.begin(), best.end(), better);
  for (int64_t i = std::ssize(best); i < std::ssize(keys) && !best.empty(); ++i) {
    if (!better(i, best.front())) continue;
    std::pop_heap(best.begin(), best.end(), better);
    best.back() = i;
    std::push_heap(best.begin(), best.end(), better);
  }
  std::sort_heap(best.begin(), best.end(), better);
}

// The usual case, as over a vocabulary, needs no keys.
Task ArgMaxTask(const AxisSplit& x) {
  return {.kernel = [x](const KernelCall& call) {
    call.ParallelRange(x.outer, x.size, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const float* const first = call.input(0) + row * x.size;
        const float* const last = first + x.size;
        const float* best = first;
        for (const float* next = first; next != last && !std::isnan(*best);) {
          best = next;
          next = std::find_if_not(best + 1, last,
                                  [most = *best](float value) { return value <= most; });
        }
        call.output<int64_t>()[row] = best - first;
      }
    });
  }};
}

void LowerTopK(const op::TopK& top, Lowering& lowering) {
  const DType dtype = lowering.input_type(0).dtype;
  const AxisSplit x(lowering.input_type(0));
  if (dtype == DType::kFloat32 && top.k == 1 && top.extreme == Extreme::kLargest) {
    return lowering.Emit(ArgMaxTask(x));
  }
  const double work = 32 * kWorkPerElement * static_cast<double>(x.outer * x.size);
  const auto kernel = [=,
                       parts = PartsFor(work, lowering.options().threads)](const KernelCall& call) {
    ForEachShare(call, x.outer, parts, [&](const Share& rows) {
      const std::span keys(call.thread_scratch<uint64_t>(rows.thread), x.size);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        FillKeys(dtype, top.extreme, call.inputs[0].data + row * x.size * SizeOf(dtype), keys);
        PickLargest(keys, std::span(call.output<int64_t>() + row * top.k, top.k));
      }
    });
  };
  lowering.Emit(
      {.kernel = kernel, .thread_scratch_bytes = x.size * int64_t{sizeof(uint64_t)}, .work = work});
}

}  // namespace

void AddTopKRules(LoweringRules& rules) { rules.Add(LowerTopK); }

}  // namespace snugfit::cpu
