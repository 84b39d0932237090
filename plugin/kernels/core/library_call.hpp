// Calls of NVIDIA's math libraries.
#pragma once

#include <library_types.h>

#include <dlfcn.h>
#include <type_traits>

#include "kernels/core/launch.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {

inline constexpr bool is_double = std::is_same_v<Real, double>;
inline constexpr cudaDataType scalar_data_type =
    std::is_same_v<Scalar, Real> ? (is_double ? CUDA_R_64F : CUDA_R_32F) : (is_double ? CUDA_C_64F : CUDA_C_32F);

/// A function of a library that is loaded at its first use, since each takes time and memory that most programs can
/// spare.
template <class Function>
Function* library_function(const char* library, int version, const char* name) {
  const std::string file = concat("lib", library, ".so.", version);
  void* const loaded = dlopen(file.c_str(), RTLD_NOW);
  void* const found = loaded ? dlsym(loaded, name) : nullptr;
  require(found != nullptr, Failure::unsupported, "This call needs ", file,
          ", which could not be loaded. Install it beside the CUDA runtime");
  return reinterpret_cast<Function*>(found);
}

/// Library calls as a kernel. Handles are to be made inside `on_gpu`, where our GPU is the current one.
template <class OnGpu, class Twin>
void launch_library_call(Queue& queue, const std::vector<Operand>& operands, const OnGpu& on_gpu, const Twin& twin) {
  struct Call final : Kernel {
    Call(const std::vector<Operand>& used, const OnGpu& calls, const Twin& loop)
        : touched(used), gpu(calls), serial(loop) {}
    int run_on_gpu(const Gpu&) const override {
      gpu();
      return 0;
    }
    std::function<void()> serial_twin() const override { return serial; }
    std::vector<Operand> operands() const override { return touched; }

    const std::vector<Operand>& touched;
    const OnGpu& gpu;
    const Twin& serial;
  };
  queue.launch(Call(operands, on_gpu, twin));
}

}  // namespace cudamanaged
