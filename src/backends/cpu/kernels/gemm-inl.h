// The tile loop of the GEMM core, for any kind of A that has an Accumulate(tile, a, row, panel).
// Included once for each target.
#if defined(SNUGFIT_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SNUGFIT_GEMM_INL_H
#undef SNUGFIT_GEMM_INL_H
#else
#define SNUGFIT_GEMM_INL_H
#endif

#include <array>
#include <utility>

#include "backends/cpu/kernels/sink-inl.h"
#include "base/arithmetic.h"

HWY_BEFORE_NAMESPACE();
namespace snugfit::cpu::HWY_NAMESPACE {

// Each row takes a general register for its address, and x86 has few.
inline constexpr int kMostRows = 12;
constexpr int RowsOfTile(int vectors) { return std::min(kAccumulators / vectors, kMostRows); }

struct Product {
  const float* panel;
  int64_t columns;
  const Sink& sink;
  const int32_t* sink_rows;
};

HWY_INLINE Vec AddProduct(float a, Vec b, Vec sum) { return hn::MulAdd(Splat(a), b, sum); }

// tile += a_of(r) x b, for one step along the depth.
template <int R, int V, class ElementOfRow>
HWY_INLINE void AddOuterProduct(Tile<R, V>& tile, const ElementOfRow& a_of, const float* b) {
  Vec b_row[V];
  SNUGFIT_UNROLL for (int v = 0; v < V; ++v) b_row[v] = Load(b + v * kLanes);
  SNUGFIT_FOR_TILE(r, v) tile.at[r][v] = AddProduct(a_of(r), b_row[v], tile.at[r][v]);
}

// Out of line, so that only this one copy of the epilogue deals with a partial vector.
inline HWY_NOINLINE void PourRaggedTile(const float* tile, int rows, int64_t first_row,
                                        const Product& to) {
  const Sink sink = to.sink;
  for (int64_t row = first_row; row < first_row + rows; ++row) {
    ForEachVector(to.columns, [&](int64_t column, int64_t lanes) HWY_ATTR {
      PourVector(Load(tile), sink, to.sink_rows != nullptr ? to.sink_rows[row] : row, column,
                 lanes);
      tile += kLanes;
    });
  }
}

template <class A, int R, int V>
HWY_NOINLINE void MultiplyRows(const A& a, int64_t begin, int64_t end, const Product& to) {
  for (int64_t row = begin; row < end; row += R) {
    Tile<R, V> tile;
    tile.Clear();
    if (to.sink.addend != nullptr && to.sink_rows == nullptr) {
      const float* addend = to.sink.addend + row * to.sink.addend_stride;
      SNUGFIT_FOR_TILE(r, v) PrefetchAhead(addend, r * to.sink.addend_stride + v * kLanes);
    }
    Accumulate(tile, a, row, to.panel);
    if (to.columns == V * kLanes) {
      const int32_t* table = to.sink_rows;
      const auto row_of = [=](int r) { return table != nullptr ? table[row + r] : row + r; };
      tile.Pour(to.sink, row_of, 0, kLanes);
    } else {
      float spilled[R * V * kLanes];
      SNUGFIT_FOR_TILE(r, v) Store(tile.at[r][v], spilled + (r * V + v) * kLanes);
      PourRaggedTile(spilled, R, row, to);
    }
  }
}

// Cuts the rows into tiles of nearly equal height, so that no short one is left over.
template <class A, int V, int... Height>
void MultiplyInTiles(const A& a, int64_t rows, const Product& to,
                     std::integer_sequence<int, Height...> /*heights*/) {
  static constexpr std::array kOfHeight = {&MultiplyRows<A, Height + 1, V>...};
  const int64_t tiles = CeilDiv(rows, RowsOfTile(V));
  const int64_t height = rows / tiles;
  const int64_t in_taller_tiles = rows % tiles * (height + 1);
  if (in_taller_tiles > 0) kOfHeight[height](a, 0, in_taller_tiles, to);
  kOfHeight[height - 1](a, in_taller_tiles, rows, to);
}

template <class A, int V = kTileVectors>
void Multiply(const A& a, int64_t rows, const Product& to) {
  if constexpr (V > 0) {
    if (to.columns <= (V - 1) * kLanes) return Multiply<A, V - 1>(a, rows, to);
    if (rows == 0) return;
    MultiplyInTiles<A, V>(a, rows, to, std::make_integer_sequence<int, RowsOfTile(V)>{});
  }
}

}  // namespace snugfit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
