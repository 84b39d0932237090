// Dense to CSR, against cuSPARSE's analysis and conversion on buffers that it has been given beforehand.
#include <cusparse.h>

#include <random>

#include "harness.hpp"

namespace bench {
namespace {

void call_cusparse(cusparseStatus_t status) {
  require(status == CUSPARSE_STATUS_SUCCESS, Failure::gpu, cusparseGetErrorString(status));
}

template <class T>
std::vector<T> download(const void* array, std::size_t size) {
  std::vector<T> copy(size);
  call_cuda(cudaMemcpy(copy.data(), array, size * sizeof(T), cudaMemcpyDefault));
  return copy;
}

void compare(const Field& dense, const std::vector<PetscScalar>& entries, PetscInt n, bool by_rows,
             const std::string& name) {
  std::vector<PetscInt> columns;
  std::vector<PetscScalar> kept;
  for (std::size_t i = 0; i < static_cast<std::size_t>(n); ++i) {
    for (std::size_t j = 0; j < static_cast<std::size_t>(n); ++j) {
      const PetscScalar entry = entries[by_rows ? i * n + j : j * n + i];
      if (entry == 0) continue;
      columns.push_back(static_cast<PetscInt>(j));
      kept.push_back(entry);
    }
  }
  const auto count = static_cast<PetscInt>(kept.size());
  constexpr cudaDataType real = sizeof(PetscReal) == 8 ? CUDA_R_64F : CUDA_R_32F;
  constexpr cusparseIndexType_t index = sizeof(PetscInt) == 8 ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
  constexpr cusparseDenseToSparseAlg_t method = CUSPARSE_DENSETOSPARSE_ALG_DEFAULT;
  const Field row_start(2 * n + 2), column(2 * std::size_t{1} * count), values(count);
  cusparseHandle_t library = nullptr;
  cusparseDnMatDescr_t from = nullptr;
  cusparseSpMatDescr_t to = nullptr;
  std::size_t bytes = 0;
  call_cusparse(cusparseCreate(&library));
  call_cusparse(
      cusparseCreateDnMat(&from, n, n, n, dense.data, real, by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
  call_cusparse(
      cusparseCreateCsr(&to, n, n, 0, row_start.data, nullptr, nullptr, index, index, CUSPARSE_INDEX_BASE_ZERO, real));
  call_cusparse(cusparseDenseToSparse_bufferSize(library, from, to, method, &bytes));
  const Field workspace(bytes / sizeof(PetscScalar) + 1);
  const double stock_time = microseconds(3, [&] {
    call_cusparse(cusparseDenseToSparse_analysis(library, from, to, method, workspace.data));
    call_cusparse(cusparseCsrSetPointers(to, row_start.data, column.data, values.data));
    call_cusparse(cusparseDenseToSparse_convert(library, from, to, method, workspace.data));
  });
  call_cusparse(cusparseDestroySpMat(to));
  call_cusparse(cusparseDestroyDnMat(from));
  call_cusparse(cusparseDestroy(library));

  Owned<PetscCUDAManagedCompressor, PetscCUDAManagedCompressorDestroy> plan;
  call(PetscCUDAManagedCompressorCreate(n, n, count, plan.out()));
  const PetscCUDAManagedOrder order = by_rows ? PETSC_CUDAMANAGED_ROW_MAJOR : PETSC_CUDAMANAGED_COLUMN_MAJOR;
  const double our_time =
      microseconds(3, [&] { call(PetscCUDAManagedCompressorRun(plan, dense.data, order, n, 0, default_stream)); });
  const PetscInt* our_row_start = nullptr;
  const PetscInt* our_column = nullptr;
  const PetscScalar* our_values = nullptr;
  call(PetscCUDAManagedCompressorGetArrays(plan, nullptr, &our_row_start, &our_column, &our_values));
  require(download<PetscInt>(our_column, count) == columns && download<PetscScalar>(our_values, count) == kept,
          Failure::wrong_state, name, ": our entries are wrong");
  require(download<PetscInt>(our_row_start, n + 1) == download<PetscInt>(row_start.data, n + 1), Failure::wrong_state,
          name, ": the rows' lengths differ");
  const bool same_order = download<PetscInt>(column.data, count) == columns;
  print_ratio(name, stock_time, our_time, 2, same_order ? "" : "cuSPARSE leaves its columns unsorted");
}

}  // namespace

void time_compression() {
  print_heading("Dense to CSR, 8192 x 8192");
  constexpr PetscInt n = 8192;
  std::vector<PetscScalar> entries(std::size_t{n} * n);
  const Field dense(entries.size());
  for (const unsigned percent : {1, 10}) {
    std::minstd_rand random(percent);
    for (PetscScalar& entry : entries) entry = random() % 100 < percent ? static_cast<PetscReal>(1 + random() % 9) : 0;
    call_cuda(cudaMemcpy(dense.data, entries.data(), entries.size() * sizeof(PetscScalar), cudaMemcpyDefault));
    for (const bool by_rows : {true, false})
      compare(dense, entries, n, by_rows, concat(percent, "% filled, ", by_rows ? "row" : "column", "-major"));
  }
}

}  // namespace bench
