#pragma once

#include <cfenv>

namespace cudamanaged {

/// While it lives, arithmetic on this thread raises no signal, whatever -fp_trap or the program has asked for.
///
/// Kernels, and the host code that concludes them, count on IEEE's infinities and NaNs, as a GPU gives them.
class QuietArithmetic {
 public:
  QuietArithmetic() : has_traps_(fegetexcept() > 0) {
    if (has_traps_) std::feholdexcept(&before_);
  }
  ~QuietArithmetic() {
    if (has_traps_) std::fesetenv(&before_);
  }
  QuietArithmetic(const QuietArithmetic&) = delete;
  QuietArithmetic& operator=(const QuietArithmetic&) = delete;

 private:
  bool has_traps_;
  std::fenv_t before_{};
};

}  // namespace cudamanaged
