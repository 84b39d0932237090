// A kernel is a struct of arguments with three companions:
//   kernel.operands()              the memory it touches
//   run_serial(kernel)             the work as a loop
//   run_on_gpu(kernel, gpu)   the launch, defined in a .cu file
#pragma once

#include "kernels/scalar.hpp"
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

/// Written, but with nothing that outlasts the kernel.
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

template <class K>
class ErasedKernel final : public Kernel {
 public:
  explicit ErasedKernel(const K& kernel) : kernel_(kernel) {}
  int run_on_gpu(const Gpu& gpu) const override { return launch_of(kernel_, gpu); }
  std::function<void()> serial_twin() const override {
    return [copy = kernel_] { run_serial(copy); };
  }
  std::vector<Operand> operands() const override { return kernel_.operands(); }

 private:
  const K& kernel_;
};

template <class K>
void launch(Queue& queue, const K& kernel) {
  queue.launch(ErasedKernel<K>(kernel));
}

}  // namespace cudamanaged
