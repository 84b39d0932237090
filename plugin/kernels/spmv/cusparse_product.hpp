#pragma once

#include "kernels/sparse/device_csr.hpp"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

/// A pattern in the form that cuSPARSE multiplies.
class CusparseMatrix {
 public:
  CusparseMatrix(const DevicePtr& device, DeviceCsr csr) : device_(device), csr_(std::move(csr)) {}

  static bool accepts(const Scalar* values, const Scalar* x, const Scalar* y);
  /// The result's base must be null or y.
  void multiply(const Scalar* values, const Scalar* x, const AddToBase& result);

 private:
  struct Handles;

  DevicePtr device_;
  DeviceCsr csr_;
  std::shared_ptr<Handles> handles_;
};

}  // namespace cudamanaged
