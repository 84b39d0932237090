#include "kernels/sweep/lu.hpp"

#include <array>

#include "kernels/core/cusparse_call.hpp"

namespace cudamanaged {
namespace {

using namespace cusparse;

#if defined(PETSC_USE_COMPLEX) && defined(PETSC_USE_REAL_DOUBLE)
using LibraryScalar = cuDoubleComplex;
#define CUDAMANAGED_ILU(suffix) cusparseZcsrilu02##suffix
#elif defined(PETSC_USE_COMPLEX)
using LibraryScalar = cuComplex;
#define CUDAMANAGED_ILU(suffix) cusparseCcsrilu02##suffix
#elif defined(PETSC_USE_REAL_DOUBLE)
using LibraryScalar = double;
#define CUDAMANAGED_ILU(suffix) cusparseDcsrilu02##suffix
#else
using LibraryScalar = float;
#define CUDAMANAGED_ILU(suffix) cusparseScsrilu02##suffix
#endif

}  // namespace

struct DeviceLu::Library {
  struct Solver {
    Owned<cusparseSpMatDescr_t> matrix;
    Array<std::byte> workspace;
    Owned<cusparseSpSVDescr_t> analysis;
    bool has_old_values = false;
  };

  void factor(const DevicePtr& device, const LuArrays& lu, const PivotBoost& boost) {
    const auto with_arguments = [&](auto function, auto... rest) {
      check(function(handle.get(), lu.pattern.rows, lu.pattern.entries, general.get(),
                     reinterpret_cast<LibraryScalar*>(lu.values), lu.pattern.row_start, lu.pattern.column, info.get(),
                     rest...));
    };
    if (!workspace) {
      int bytes = 0;
      with_arguments(CUDAMANAGED_ILU(_bufferSize), &bytes);
      Array<std::byte> room(device, MemoryKind::device, bytes);
      with_arguments(CUDAMANAGED_ILU(_analysis), CUSPARSE_SOLVE_POLICY_USE_LEVEL, room.data());
      workspace = std::move(room);
    }
    double tolerance = boost.tolerance;
    Scalar replacement(boost.shift);
    check(CUDAMANAGED_ILU(_numericBoost)(handle.get(), info.get(), tolerance >= 0 ? 1 : 0, &tolerance,
                                         reinterpret_cast<LibraryScalar*>(&replacement)));
    with_arguments(CUDAMANAGED_ILU(), CUSPARSE_SOLVE_POLICY_USE_LEVEL, workspace->data());
    for (Solver& solver : plain) solver.has_old_values = true;
    transposed = {};  // cuSPARSE's analysis of a transposed solve holds a copy of the values.
  }

  void solve(const DevicePtr& device, const SolveTriangle& job) {
    const bool lower = job.triangle == Triangle::lower;
    Solver& solver = (job.transposed ? transposed : plain)[lower ? 0 : 1];
    const auto b = describe(job.lu.pattern.rows, job.b);
    const auto x = describe(job.lu.pattern.rows, job.x);
    const Scalar one(1);
    const auto with_arguments = [&](const Solver& with, auto function, auto... rest) {
      check(function(handle.get(), job.transposed ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE,
                     &one, with.matrix.get(), b.get(), x.get(), data_type, CUSPARSE_SPSV_ALG_DEFAULT,
                     with.analysis.get(), rest...));
    };
    if (!solver.analysis) {
      Solver made{
          describe(job.lu.pattern, job.lu.values), {}, make(cusparseSpSV_createDescr, cusparseSpSV_destroyDescr)};
      cusparseFillMode_t part = lower ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
      cusparseDiagType_t diagonal = lower ? CUSPARSE_DIAG_TYPE_UNIT : CUSPARSE_DIAG_TYPE_NON_UNIT;
      check(cusparseSpMatSetAttribute(made.matrix.get(), CUSPARSE_SPMAT_FILL_MODE, &part, sizeof(part)));
      check(cusparseSpMatSetAttribute(made.matrix.get(), CUSPARSE_SPMAT_DIAG_TYPE, &diagonal, sizeof(diagonal)));
      std::size_t bytes = 0;
      with_arguments(made, cusparseSpSV_bufferSize, &bytes);
      made.workspace = {device, MemoryKind::device, bytes};
      with_arguments(made, cusparseSpSV_analysis, made.workspace.data());
      solver = std::move(made);
    } else if (std::exchange(solver.has_old_values, false)) {
      check(
          cusparseSpSV_updateMatrix(handle.get(), solver.analysis.get(), job.lu.values, CUSPARSE_SPSV_UPDATE_GENERAL));
    }
    with_arguments(solver, cusparseSpSV_solve);
  }

  Owned<cusparseHandle_t> handle = cusparse::library();
  Owned<cusparseMatDescr_t> general = make(cusparseCreateMatDescr, cusparseDestroyMatDescr);
  Owned<csrilu02Info_t> info = make(cusparseCreateCsrilu02Info, cusparseDestroyCsrilu02Info);
  std::optional<Array<std::byte>> workspace;
  std::array<Solver, 2> plain, transposed;
};

DeviceLu::DeviceLu(const DevicePtr& device, const Csr& csr)
    : device_(device),
      csr_(device, csr),
      diagonal_(device, find_diagonal(csr), "matrix indices"),
      values_(device, MemoryKind::device, csr.entries()),
      lu_{csr_.view(), diagonal_.data(), values_.data()},
      small_and_full_(csr.rows <= FactorLu::max_rows && csr.entries() == csr.rows * csr.rows) {}

DeviceLu::Library& DeviceLu::library() {
  if (!library_) library_ = std::make_shared<Library>();
  return *library_;
}

bool DeviceLu::accepts(const Scalar* array) { return aligned(array); }

void DeviceLu::factor(const PivotBoost& boost) {
  const FactorLu job{lu_, boost};
  if (small_and_full_) return cudamanaged::launch(device_->queue, job);
  cusparse::launch(
      device_->queue, job.operands(), [&] { library().factor(device_, lu_, boost); }, [job] { run_serial(job); });
}

void DeviceLu::solve(Triangle triangle, bool transposed, const Scalar* b, Scalar* x) {
  const SolveTriangle job{lu_, triangle, transposed, b, x};
  if (small_and_full_) return cudamanaged::launch(device_->queue, job);
  cusparse::launch(device_->queue, job.operands(), [&] { library().solve(device_, job); }, [job] { run_serial(job); });
}

}  // namespace cudamanaged
