// Kernels that treat each index on its own. A body has a size, load(i) and store(i, loaded). The GPU makes
// several loads before the first store, so an output may be one of the inputs but must not overlap one.
#pragma once

#include "kernels/core/launch.hpp"

namespace cudamanaged {

template <class Body>
struct ForEach {
  Body body;
  std::vector<Operand> operands() const { return body.operands(); }
};

template <class Body>
bool sends_signal(const ForEach<Body>& kernel) {
  return sends_signal(kernel.body);
}

template <class Body>
void run_serial(const ForEach<Body>& kernel) {
  const Body body = kernel.body;  // A local copy cannot alias the output, so the loop vectorises.
  for (std::size_t i = 0; i < body.size; ++i) body.store(i, body.load(i));
}

template <class Body>
int run_on_gpu(const ForEach<Body>& kernel, const Gpu& gpu);

template <class Body>
void launch_for_each(Queue& queue, const Body& body) {
  if (body.size > 0) launch(queue, ForEach<Body>{body});
}

/// The base of a body that does all its work in store().
struct NoLoad {
  CUDAMANAGED_INLINE static int load(std::size_t) { return 0; }
};

/// The indices that one thread of the GPU takes. Two scalar loads reach the copy rate, and unlike wider loads they
/// work at any offset.
template <class Body>
inline constexpr int for_each_items = 2;

}  // namespace cudamanaged
