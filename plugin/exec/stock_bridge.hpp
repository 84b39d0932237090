#pragma once

#include "intrusions/stock_vec.hpp"

namespace cudamanaged {

class VecState;

/// Keeps a Vec's offload mask true and, in a PETSc built with CUDA, lets the stock types use our Vecs.
///
/// Stock code calls none of our operations. It takes the device pointer from `spptr`, copies the host array there if
/// the mask says CPU, and sets the mask to GPU when it writes. So we publish both after each use, and read
/// them back before the next. With one address the mask is never CPU, and no copy is ever asked for.
class StockBridge {
 public:
  StockBridge() = default;
  ~StockBridge();
  StockBridge(const StockBridge&) = delete;
  StockBridge& operator=(const StockBridge&) = delete;

  void publish(VecState& state);
  /// Takes in what stock code has done to this Vec, or to others on its storage.
  void catch_up(VecState& state);
  /// Leaves nothing of ours in a Vec that is being destroyed or retyped.
  static void leave(Vec vec);

 private:
  void publish_one(VecState& state);
  void follow_placed_arrays(VecState& state);
  void follow_writes(VecState& state);

  StockArrays arrays_;
  PetscScalar* published_device_ = nullptr;
  PetscScalar* published_host_ = nullptr;
  PetscOffloadMask published_mask_ = PETSC_OFFLOAD_UNALLOCATED;
  bool placed_by_stock_ = false;
};

}  // namespace cudamanaged
