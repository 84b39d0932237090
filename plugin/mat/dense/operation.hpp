#pragma once

#include <initializer_list>
#include <list>
#include <vector>

#include "exec/binding.hpp"
#include "kernels/dense/dense_product.hpp"
#include "mat/dense/array.hpp"

namespace cudamanaged {

struct DenseUse {
  Mat mat;  ///< Of any dense type.
  Access access;
};

/// One call's work on this rank's rows of some dense matrices, and on some Vecs.
class DenseOperation {
 public:
  /// The Vecs are the first operands. With no side, it runs on the host if any operand lives there.
  DenseOperation(const char* name, std::initializer_list<DenseUse> mats, Uses vecs = {},
                 std::optional<Side> side = std::nullopt);

  Operation& operator*() { return *operation_; }
  Operation* operator->() { return &*operation_; }
  const Panel& operator[](std::size_t mat) const { return panels_[mat]; }
  /// Raises the state of each matrix that was written.
  void finish(double flops);

 private:
  /// The host array of a matrix of another type.
  class Foreign {
   public:
    explicit Foreign(const DenseUse& use);
    ~Foreign();
    Foreign(const Foreign&) = delete;
    Foreign& operator=(const Foreign&) = delete;

    PetscScalar* array = nullptr;

   private:
    DenseUse use_;
  };

  std::vector<DenseUse> mats_;
  std::list<Foreign> foreign_;
  std::optional<Operation> operation_;
  std::vector<Panel> panels_;
};

/// How an operation uses a dense matrix of ours.
Use use_of(const DenseUse& use);
/// The operation is on the device.
inline void multiply(const DenseProduct& product) { context().blas.multiply(context().device->queue, product); }
/// Applies an operator to each column of x, on the device. x may be y. `uses` are the Vecs that the operator reads.
void apply_to_columns(const char* name, const Prepare& prepare, Mat x, Mat y, Uses uses = {});

}  // namespace cudamanaged
