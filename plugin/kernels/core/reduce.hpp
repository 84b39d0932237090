// Reductions in one launch. The order of the sum depends only on the length and the GPU, so results repeat.
//
// A body reduces `width` values of type Value at once, of which the first count() are wanted. It has a size,
// identity(), combine(a, b), and term(i, k), the i-th term of the k-th value.
#pragma once

#include "kernels/core/signal.hpp"

namespace cudamanaged {

template <class Body>
using Reduced = Tuple<typename Body::Value, Body::width>;

template <class Body>
struct Reduce {
  Body body;
  Signal signal;
  typename Body::Value* partial_results;

  std::vector<Operand> operands() const {
    std::vector<Operand> all = body.operands();
    all.push_back(scratch(partial_results, Mailbox::max_blocks * Body::width));
    signal.add_operands(all);
    return all;
  }
};

template <class Body>
Reduced<Body> reduce_serial(const Body& body) {
  Reduced<Body> result{};
  for (int k = 0; k < body.count(); ++k) {
    auto value = Body::identity();
    for (std::size_t i = 0; i < body.size; ++i) value = Body::combine(value, body.term(i, k));
    result.at[k] = value;
  }
  return result;
}

template <class Body>
void run_serial(const Reduce<Body>& kernel) {
  const Reduced<Body> result = reduce_serial(kernel.body);
  for (int k = 0; k < kernel.body.count(); ++k) kernel.signal.send(result.at[k], k);
}

template <class Body>
int run_on_gpu(const Reduce<Body>& kernel, const Gpu& gpu);

/// Waits for the result. The body has at least one term.
template <class Body>
Reduced<Body> launch_reduce(Queue& queue, Mailbox& mailbox, const Body& body) {
  launch(queue,
         Reduce<Body>{body, mailbox.next_signal(), static_cast<typename Body::Value*>(mailbox.partial_results())});
  Reduced<Body> result{};
  mailbox.receive(result.at, body.count());
  return result;
}

namespace reduction {

template <class T, int Width>
struct Summing {
  using Value = T;
  static constexpr int width = Width;
  CUDAMANAGED_INLINE static Value identity() { return Value(0); }
  CUDAMANAGED_INLINE static Value combine(Value a, Value b) { return a + b; }
  CUDAMANAGED_INLINE static int count() { return width; }
};

}  // namespace reduction
}  // namespace cudamanaged
