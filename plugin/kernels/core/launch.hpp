// A kernel is a struct of arguments with three companions:
//   kernel.operands()              the memory it touches
//   run_serial(kernel)             the work as a loop
//   run_on_gpu(kernel, gpu)   the launch, defined in a .cu file
#pragma once

#include "kernels/core/scalar.hpp"
#include "memory/queue.hpp"

namespace cudamanaged {

template <class T>
Operand reading(const T* start, std::size_t count) {
  return {start, start ? count * sizeof(T) : 0, false};
}

template <class T>
Operand writing(const T* start, std::size_t count) {
  return {start, start ? count * sizeof(T) : 0, true, std::is_integral_v<T> ? Contents::exact : Contents::reals};
}

/// An operand of structs of integers, which a kernel and its twin must write alike.
template <class T>
Operand writing_exactly(const T* start, std::size_t count) {
  return {start, start ? count * sizeof(T) : 0, true, Contents::exact};
}

/// Memory that a kernel writes, and that its twin need not write alike.
template <class T>
Operand scratch(const T* start, std::size_t count) {
  return {start, start ? count * sizeof(T) : 0, true, Contents::scratch};
}

inline std::vector<Operand> joined(std::vector<Operand> some, const std::vector<Operand>& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

template <class K>
int launch_of(const K& kernel, const Gpu& gpu) {
  return run_on_gpu(kernel, gpu);
}

template <class K, class = void>
inline constexpr bool has_signal = false;
template <class K>
inline constexpr bool has_signal<K, std::void_t<decltype(K::signal)>> = true;

/// A kernel that can signal the host has a member named `signal`.
template <class K>
bool sends_signal([[maybe_unused]] const K& kernel) {
  if constexpr (has_signal<K>) return kernel.signal.words != nullptr;
  return false;
}

template <class K>
class ErasedKernel final : public Kernel {
 public:
  explicit ErasedKernel(const K& kernel) : kernel_(kernel) {}
  int run_on_gpu(const Gpu& gpu) const override { return launch_of(kernel_, gpu); }
  std::function<void()> serial_twin() const override {
    return [copy = kernel_] { run_serial(copy); };
  }
  std::vector<Operand> operands() const override { return kernel_.operands(); }
  bool signals() const override { return sends_signal(kernel_); }

 private:
  const K& kernel_;
};

template <class K>
void launch(Queue& queue, const K& kernel) {
  queue.launch(ErasedKernel<K>(kernel));
}

}  // namespace cudamanaged
