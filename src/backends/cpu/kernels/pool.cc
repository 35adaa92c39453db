#include "backends/cpu/kernels/pool.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/pool.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/kernels/sink-inl.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kInts;
constexpr hn::Rebind<uint16_t, Floats> kWinners;

// The taps of one position that fall inside the image.
struct Patch {
  const Sweep& sweep;
  int64_t row, column;
  Interval taps_y, taps_x;

  int64_t target() const { return sweep.TargetPixel(row, column); }

  // Calls body(source row, source column, the tap's number in the window).
  template <class Body>
  HWY_INLINE void ForEachTap(const Body& body) const {
    for (int64_t ty = taps_y.begin; ty < taps_y.end; ++ty) {
      for (int64_t tx = taps_x.begin; tx < taps_x.end; ++tx) {
        body(sweep.y.Source(row, ty), sweep.x.Source(column, tx), sweep.WeightTap(ty, tx));
      }
    }
  }
};

// Calls body(patch, channel, lanes). `sweep` is a copy, which stores cannot be taken to change.
template <class Body>
HWY_INLINE void ForEachPatch(Sweep sweep, Interval rows, int64_t channels, const Body& body) {
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Interval taps_y = sweep.y.TapsAt(row);
    for (int64_t column = 0; column < sweep.x.positions; ++column) {
      const Patch patch{sweep, row, column, taps_y, sweep.x.TapsAt(column)};
      int64_t channel = 0;
      for (; channel + kLanes <= channels; channel += kLanes) body(patch, channel, kLanes);
      if (channel < channels) body(patch, channel, channels - channel);
    }
  }
}

HWY_INLINE auto LoadWinners(const uint16_t* from, int64_t lanes) {
  if (lanes == kLanes) return hn::PromoteTo(kInts, hn::LoadU(kWinners, from));
  uint16_t padded[kLanes] = {};
  std::copy_n(from, lanes, padded);
  return hn::PromoteTo(kInts, hn::LoadU(kWinners, padded));
}

HWY_INLINE void StoreWinners(hn::Vec<decltype(kInts)> winners, uint16_t* to, int64_t lanes) {
  if (lanes == kLanes) return hn::StoreU(hn::DemoteTo(kWinners, winners), kWinners, to);
  uint16_t padded[kLanes];
  hn::StoreU(hn::DemoteTo(kWinners, winners), kWinners, padded);
  std::copy_n(padded, lanes, to);
}

}  // namespace

void MaxPool(const Sweep& sweep, Interval rows, int64_t channels, const float* x, float* y,
             uint16_t* winners) {
  const int64_t width = sweep.x.source_size;
  ForEachPatch(sweep, rows, channels, [=](const Patch& patch, int64_t c, int64_t lanes) HWY_ATTR {
    Vec best = Splat(-std::numeric_limits<float>::infinity());
    auto winner = hn::Set(kInts, patch.sweep.WeightTap(patch.taps_y.begin, patch.taps_x.begin));
    patch.ForEachTap([&](int64_t row, int64_t column, int64_t tap) HWY_ATTR {
      const Vec value = Load(x + (row * width + column) * channels + c, lanes);
      const auto wins = hn::Or(value > best, hn::IsNaN(value));
      best = hn::IfThenElse(wins, value, best);
      winner = hn::IfThenElse(hn::RebindMask(kInts, wins), hn::Set(kInts, tap), winner);
    });
    const int64_t target = patch.target() * channels + c;
    Store(best, y + target, lanes);
    if (winners != nullptr) StoreWinners(winner, winners + target, lanes);
  });
}

void MaxPoolGrad(const Sweep& backward, Interval rows, int64_t channels, const float* dy,
                 const uint16_t* winners, const Sink& sink) {
  const int64_t width = backward.x.source_size;
  ForEachPatch(
      backward, rows, channels, [=](const Patch& patch, int64_t c, int64_t lanes) HWY_ATTR {
        Vec sum = Zeros();
        patch.ForEachTap([&](int64_t row, int64_t column, int64_t tap) HWY_ATTR {
          const int64_t source = (row * width + column) * channels + c;
          const auto won = LoadWinners(winners + source, lanes) == hn::Set(kInts, tap);
          sum += hn::IfThenElseZero(hn::RebindMask(kFloats, won), Load(dy + source, lanes));
        });
        PourVector(sum, sink, patch.target(), c, lanes);
      });
}

void AveragePool(const Sweep& sweep, const Sweep& forward, Interval rows, int64_t channels,
                 const float* source, const Sink& sink) {
  const int64_t width = sweep.x.source_size;
  const bool is_gradient = &sweep != &forward;
  const auto share = [&forward](int64_t row, int64_t column) {
    const int64_t taps = forward.y.TapsAt(row).size() * forward.x.TapsAt(column).size();
    return 1.0F / static_cast<float>(std::max<int64_t>(taps, 1));
  };
  ForEachPatch(sweep, rows, channels, [=](const Patch& patch, int64_t c, int64_t lanes) HWY_ATTR {
    Vec sum = Zeros();
    patch.ForEachTap([&](int64_t row, int64_t column, int64_t /*tap*/) HWY_ATTR {
      const Vec value = Load(source + (row * width + column) * channels + c, lanes);
      sum += is_gradient ? value * Splat(share(row, column)) : value;
    });
    if (!is_gradient) sum *= Splat(share(patch.row, patch.column));
    PourVector(sum, sink, patch.target(), c, lanes);
  });
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace snugfit::cpu {

void MaxPool(const Sweep& sweep, Interval rows, int64_t channels, const float* x, float* y,
             uint16_t* winners) {
  SNUGFIT_DISPATCH(MaxPool)(sweep, rows, channels, x, y, winners);
}

void MaxPoolGrad(const Sweep& backward, Interval rows, int64_t channels, const float* dy,
                 const uint16_t* winners, const Sink& sink) {
  SNUGFIT_DISPATCH(MaxPoolGrad)(backward, rows, channels, dy, winners, sink);
}

void AveragePool(const Sweep& sweep, const Sweep& forward, Interval rows, int64_t channels,
                 const float* source, const Sink& sink) {
  SNUGFIT_DISPATCH(AveragePool)(sweep, forward, rows, channels, source, sink);
}

}  // namespace snugfit::cpu
#endif
