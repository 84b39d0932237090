#pragma once

#include "kernels/spmv.hpp"

namespace cudamanaged {

/// A pattern in the form that cuSPARSE multiplies.
class CusparseMatrix {
 public:
  CusparseMatrix(const DevicePtr& device, const Csr& csr);
  ~CusparseMatrix();
  CusparseMatrix(const CusparseMatrix&) = delete;
  CusparseMatrix& operator=(const CusparseMatrix&) = delete;

  /// cuSPARSE 12 faults on arrays that are not aligned to 16 bytes, such as a slice at an odd offset.
  static bool accepts(const Product& product);
  /// The product's base must be null or y.
  void multiply(const Product& product);

 private:
  struct Handles;
  struct Launch;

  DevicePtr device_;
  Array<std::int32_t> row_start_;
  Array<std::int32_t> column_;
  CsrOf<std::int32_t> csr_;
  std::unique_ptr<Handles> handles_;
};

}  // namespace cudamanaged
