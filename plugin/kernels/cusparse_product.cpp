#include "kernels/cusparse_product.hpp"

#include <cusparse.h>

#include <type_traits>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

constexpr bool is_double = std::is_same_v<Real, double>;
constexpr cudaDataType data_type =
    std::is_same_v<Scalar, Real> ? (is_double ? CUDA_R_64F : CUDA_R_32F) : (is_double ? CUDA_C_64F : CUDA_C_32F);
constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
constexpr cusparseSpMVAlg_t algorithm = CUSPARSE_SPMV_CSR_ALG1;

void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail(Failure::gpu, "cuSPARSE failed: ", cusparseGetErrorString(status));
}

Array<std::int32_t> upload(const DevicePtr& device, const Index* indices, std::size_t count) {
  return {device, std::vector<std::int32_t>(indices, indices + count), "matrix indices"};
}

}  // namespace

struct CusparseMatrix::Handles {
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    if (y) cusparseDestroyDnVec(y);
    if (x) cusparseDestroyDnVec(x);
    if (matrix) cusparseDestroySpMat(matrix);
    if (library) cusparseDestroy(library);
  }

  cusparseHandle_t library = nullptr;
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
  Array<std::byte> workspace;
};

struct CusparseMatrix::Launch final : Kernel {
  Launch(CusparseMatrix& matrix, const Product& arguments) : owner(matrix), product(arguments) {}

  int run_on_gpu(const Platform&) const override {
    const Scalar alpha(product.sign);
    const Scalar beta(product.base ? 1 : 0);
    auto* const values = const_cast<Scalar*>(product.values);
    auto* const x = const_cast<Scalar*>(product.x);
    if (!owner.handles_) {  // Made here, where our GPU is the current one.
      const CsrOf<std::int32_t>& csr = owner.csr_;
      auto made = std::make_unique<Handles>();
      check(cusparseCreate(&made->library));
      check(cusparseCreateCsr(&made->matrix, csr.rows, csr.columns, static_cast<std::int64_t>(owner.column_.size()),
                              owner.row_start_.data(), owner.column_.data(), values, CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, data_type));
      check(cusparseCreateDnVec(&made->x, csr.columns, x, data_type));
      check(cusparseCreateDnVec(&made->y, csr.rows, product.y, data_type));
      std::size_t bytes = 0;
      check(cusparseSpMV_bufferSize(made->library, plain, &alpha, made->matrix, made->x, &beta, made->y, data_type,
                                    algorithm, &bytes));
      made->workspace = Array<std::byte>(owner.device_, MemoryKind::device, bytes);
      owner.handles_ = std::move(made);
    }
    const Handles& handles = *owner.handles_;
    check(cusparseSpMatSetValues(handles.matrix, values));
    check(cusparseDnVecSetValues(handles.x, x));
    check(cusparseDnVecSetValues(handles.y, product.y));
    check(cusparseSpMV(handles.library, plain, &alpha, handles.matrix, handles.x, &beta, handles.y, data_type,
                       algorithm, handles.workspace.data()));
    return 0;
  }

  std::function<void()> serial_twin() const override {
    return [csr = owner.csr_, arguments = product] { multiply_serial(csr, arguments); };
  }

  std::vector<Operand> operands() const override {
    const CsrOf<std::int32_t>& csr = owner.csr_;
    const std::size_t entries = owner.column_.size();
    return {reading(csr.row_start, owner.row_start_.size()), reading(csr.column, entries),
            reading(product.values, entries), reading(product.x, csr.columns), writing(product.y, csr.rows)};
  }

  CusparseMatrix& owner;
  const Product& product;
};

CusparseMatrix::CusparseMatrix(const DevicePtr& device, const Csr& csr)
    : device_(device),
      row_start_(upload(device, csr.row_start, csr.rows + std::size_t{1})),
      column_(upload(device, csr.column, csr.entries())),
      csr_{csr.rows, csr.columns, row_start_.data(), column_.data()} {}

CusparseMatrix::~CusparseMatrix() = default;

bool CusparseMatrix::accepts(const Product& product) {
  const auto bits = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
  return (bits(product.values) | bits(product.x) | bits(product.y)) % 16 == 0;
}

void CusparseMatrix::multiply(const Product& product) { device_->queue.launch(Launch(*this, product)); }

}  // namespace cudamanaged
