#pragma once

#include <memory>

#include "kernels/dense/panel.hpp"
#include "memory/queue.hpp"

namespace cudamanaged {

enum class Flip { none, transposed, adjoint };

/// c = alpha flip(a) flip(b) + beta c, where c is apart from both. A zero beta ignores c.
struct DenseProduct {
  Panel a;
  Flip flip_a;
  Panel b;
  Flip flip_b;
  Panel c;
  Scalar alpha = 1;
  Scalar beta = 0;

  std::size_t inner() const { return flip_a == Flip::none ? a.columns : a.rows; }
  double flops() const { return 2 * static_cast<double>(c.size()) * static_cast<double>(inner()); }
};

void run_serial(const DenseProduct& product);

/// cuBLAS. It is loaded at the first product, because that takes a fifth of a second and most programs make none.
class Blas {
 public:
  void multiply(Queue& queue, const DenseProduct& product);

 private:
  struct Library;
  std::shared_ptr<Library> library_;
};

}  // namespace cudamanaged
