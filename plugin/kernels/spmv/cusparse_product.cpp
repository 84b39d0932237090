#include "kernels/spmv/cusparse_product.hpp"

#include "kernels/core/cusparse_call.hpp"

namespace cudamanaged {

struct CusparseMatrix::Handles {
  cusparse::Owned<cusparseHandle_t> library;
  cusparse::Owned<cusparseSpMatDescr_t> matrix;
  std::optional<Array<std::byte>> workspace;
};

bool CusparseMatrix::accepts(const Scalar* values, const Scalar* x, const Scalar* y) {
  return cusparse::aligned(values) && cusparse::aligned(x) && cusparse::aligned(y);
}

void CusparseMatrix::multiply(const Scalar* values, const Scalar* x, const AddToBase& result) {
  using namespace cusparse;
  const DeviceRows& csr = csr_.view();
  const auto on_gpu = [&] {
    if (!handles_) handles_ = std::make_shared<Handles>(Handles{library(), describe(csr, values), std::nullopt});
    check(CUDAMANAGED_CUSPARSE(cusparseSpMatSetValues)(handles_->matrix.get(), const_cast<Scalar*>(values)));
    const auto in = describe(csr.columns, x);
    const auto out = describe(csr.rows, result.y);
    const Scalar alpha(result.sign);
    const Scalar beta(result.base ? 1 : 0);
    const auto with_arguments = [&](auto function, auto last) {
      check(function(handles_->library.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, handles_->matrix.get(),
                     in.get(), &beta, out.get(), scalar_data_type, CUSPARSE_SPMV_CSR_ALG1, last));
    };
    if (!handles_->workspace) {
      std::size_t bytes = 0;
      with_arguments(CUDAMANAGED_CUSPARSE(cusparseSpMV_bufferSize), &bytes);
      handles_->workspace.emplace(device_, MemoryKind::device, bytes);
    }
    with_arguments(CUDAMANAGED_CUSPARSE(cusparseSpMV), handles_->workspace->data());
  };
  const auto twin = [=] {
    multiply_serial(CsrOf<std::int32_t>{csr.rows, csr.columns, csr.row_start, csr.column}, values, x, result);
  };
  launch_library_call(
      device_->queue,
      joined(csr.operands(), {reading(values, csr.entries), reading(x, csr.columns), writing(result.y, csr.rows)}),
      on_gpu, twin);
}

}  // namespace cudamanaged
