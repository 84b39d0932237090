#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "kernels/core/signal.hpp"

namespace cudamanaged {

/// The State of steps that only need to know whether to run. Every solver's State starts with one.
struct Gate {
  struct Coefficients {
    bool stopped = false;
  };
  Coefficients coefficients;
};

/// Several vectors that an operator or a step takes at once. Each set spans fewer than 2^31 entries.
///
/// A step has arrays of its own, which it finds at y's stride, and a State for each column. Only a product gives it x.
struct Columns {
  static constexpr int most = Signal::counters;

  int count = 1;
  const Scalar* x = nullptr;
  std::size_t x_stride = 0;
  Scalar* y = nullptr;
  std::size_t y_stride = 0;
  Gate* gates = nullptr;       ///< Null, or the first column's.
  std::size_t gate_bytes = 0;  ///< From one column's gate to the next.

  CUDAMANAGED_INLINE Gate* gate(int column) const {
    return gates ? reinterpret_cast<Gate*>(reinterpret_cast<char*>(gates) + column * gate_bytes) : nullptr;
  }
  CUDAMANAGED_INLINE bool is_shut(int column) const { return gates && gate(column)->coefficients.stopped; }
  static Columns one(Gate* gate, const Scalar* x, Scalar* y) { return {1, x, 0, y, 0, gate}; }
  Columns only(int column) const { return one(gate(column), x + column * x_stride, y + column * y_stride); }
};

/// The most columns with this stride that one kernel takes.
inline std::size_t columns_at_once(std::size_t stride) {
  return std::clamp<std::size_t>(std::numeric_limits<std::int32_t>::max() / std::max<std::size_t>(stride, 1), 1,
                                 Columns::most);
}

}  // namespace cudamanaged
