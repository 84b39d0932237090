// The Mat that MatGetFactor() returns for our matrices. It leaves an awkward pattern, such as one with a missing
// diagonal, to PETSc's own factorisation, so that the outcome is that of `aij`.
#include <algorithm>

#include "intrusions/composed_functions.hpp"
#include "intrusions/parent_names.hpp"
#include "mat/dense/operation.hpp"
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "pc/block_factorisation.hpp"
#include "pc/factorisation.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "solver/description.hpp"

namespace cudamanaged {
namespace {

struct Factor {
  static Factor& of(Mat factor) { return *static_cast<Factor*>(factor->data); }

  bool has_device_factors() const { return on_device || by_blocks; }
  Prepare solver(bool transposed) const {
    return on_device ? on_device->solver(transposed) : by_blocks->solver(transposed);
  }

  OwnedIS rows, columns;
  std::shared_ptr<Factorisation> on_device;
  std::unique_ptr<BlockFactorisation> by_blocks;
  OwnedMat on_host;
  bool host_is_current = false;
};

void analyse_on_host(Mat factor, Mat mat, const MatFactorInfo* info) {
  Factor& self = Factor::of(factor);
  const HostWork work(mat, "symbolic factorisation");
  OwnedMat made;
  call(MatGetFactor(mat, MATSOLVERPETSC, factor->factortype, made.out()));
  if (factor->factortype == MAT_FACTOR_ICC) {
    call(MatICCFactorSymbolic(made, mat, self.rows, info));
  } else {
    call((factor->factortype == MAT_FACTOR_LU ? MatLUFactorSymbolic : MatILUFactorSymbolic)(made, mat, self.rows,
                                                                                            self.columns, info));
  }
  drop_our_functions(made);  // ILU(0) copies the matrix's.
  self.on_host = std::move(made);
}

void analyse(Mat factor, Mat mat, IS rows, IS columns, const MatFactorInfo* info) {
  Factor& self = Factor::of(factor);
  self = {OwnedIS::share(rows), OwnedIS::share(columns), nullptr, nullptr, {}};
  if (is_ours(mat) && !info->factoronhost && !info->solveonhost) {
    SeqMatrix& matrix = SeqMatrix::of(mat).catch_up();
    const auto levels = static_cast<PetscInt>(info->levels);
    if (matrix.block() == 1) {
      const auto make = [&] { return Factorisation::analyse(matrix, factor->factortype, rows, columns, levels); };
      const bool is_natural =
          says_identity(rows) && !is_false_identity(rows) && says_identity(columns) && !is_false_identity(columns);
      self.on_device =
          is_natural ? matrix.pattern()->analysis<Factorisation>(mix(factor->factortype, levels), make) : make();
    } else if (factor->factortype != MAT_FACTOR_ICC) {
      self.by_blocks = BlockFactorisation::analyse(matrix, factor->factortype, rows, columns, levels);
    }
  }
  inform(factor, self.has_device_factors() ? "The factorisation runs on the device"
                                           : "The factorisation runs on the host, because an option asks for that, or "
                                             "the matrix is of another type, empty or "
                                             "not square, lacks a diagonal entry, or has very large blocks");
  if (!self.has_device_factors()) analyse_on_host(factor, mat, info);
  factor->info.fill_ratio_given = info->fill;
}

void analyse_symmetric(Mat factor, Mat mat, IS order, const MatFactorInfo* info) {
  analyse(factor, mat, order, order, info);
}

void compute(Mat factor, Mat mat, const MatFactorInfo* info) {
  Factor& self = Factor::of(factor);
  factor->assembled = PETSC_TRUE;
  factor->factorerrortype = MAT_FACTOR_NOERROR;
  self.host_is_current = !self.has_device_factors() || !is_ours(mat);
  if (!self.host_is_current && self.by_blocks) {
    // What `baij` does about a singular block, and whether it shifts, depends on the block size.
    const auto shift = static_cast<MatFactorShiftType>(info->shifttype);
    const bool may_shift = shift == MAT_SHIFT_NONZERO || shift == MAT_SHIFT_POSITIVE_DEFINITE;
    if (!may_shift && self.by_blocks->factor(SeqMatrix::of(mat).catch_up())) return;
    inform(factor, "The blocks are factored on the host, because one is singular or a shift is asked for");
    self.host_is_current = true;
  }
  if (!self.host_is_current) {
    const std::optional<Factorisation::ZeroPivot> zero = self.on_device->factor(SeqMatrix::of(mat).catch_up(), *info);
    if (!zero) return;
    require(!mat->erroriffailure, Failure::zero_pivot, "Zero pivot row ", zero->row, " value ", zero->size,
            " tolerance ", info->zeropivot);
    inform(mat, "Detected zero pivot in factorization in row ", zero->row, " value ", zero->size);
    factor->factorerrortype = MAT_FACTOR_NUMERIC_ZEROPIVOT;
    factor->factorerror_zeropivot_value = zero->size;
    factor->factorerror_zeropivot_row = zero->row;
    return;
  }

  if (!self.on_host) analyse_on_host(factor, mat, info);
  const HostWork work(mat, "numeric factorisation");
  call(MatFactorClearError(self.on_host));
  call((factor->factortype == MAT_FACTOR_ICC ? MatCholeskyFactorNumeric : MatLUFactorNumeric)(self.on_host, mat, info));
  factor->factorerrortype = self.on_host->factorerrortype;
  factor->factorerror_zeropivot_value = self.on_host->factorerror_zeropivot_value;
  factor->factorerror_zeropivot_row = self.on_host->factorerror_zeropivot_row;
}

const Factor& computed(Mat factor) {
  require(factor->assembled, Failure::wrong_state, "The numeric factorisation has not been done");
  return Factor::of(factor);
}

template <bool transposed>
void solve(Mat factor, Vec b, Vec x) {
  const Factor& self = computed(factor);
  if (self.host_is_current) return call((transposed ? MatSolveTranspose : MatSolve)(self.on_host, b, x));
  apply_once("MatSolve", self.solver(transposed), b, x);
}

template <Half half>
void solve_half(Mat factor, Vec b, Vec x) {
  const Factor& self = computed(factor);
  if (self.host_is_current) return call((half == Half::lower ? MatForwardSolve : MatBackwardSolve)(self.on_host, b, x));
  self.on_device->solve_half(half, b, x);
}

template <bool transposed>
void solve_columns(Mat factor, Mat b, Mat x) {
  if (factor->factorerrortype != MAT_FACTOR_NOERROR) return petsc_version::mark_as_failed(x);
  require(is_dense(b) && is_dense(x), Failure::wrong_type,
          "The right-hand sides and the solutions must be dense matrices");
  const Factor& self = computed(factor);
  if (!self.host_is_current) return apply_to_columns("MatMatSolve", self.solver(transposed), b, x);
  OwnedMat copy;  // Not every one of PETSc's factors can solve in place.
  if (b == x) call(MatDuplicate(b, MAT_COPY_VALUES, copy.out()));
  call((transposed ? MatMatSolveTranspose : MatMatSolve)(self.on_host, copy ? copy.get() : b, x));
}

/// The pivots, in the factor's own order.
void get_diagonal(Mat factor, Vec pivots) {
  const Factor& self = Factor::of(factor);
  if (self.host_is_current) return call(MatGetDiagonal(self.on_host, pivots));
  require(self.on_device != nullptr, Failure::unsupported, "A factor of blocks does not give its diagonal");
  require_length("MatGetDiagonal", pivots, factor->rmap);
  call(VecSetErrorIfLocked(pivots, 2));
  self.on_device->get_pivots(pivots);
}

void get_inertia(Mat factor, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  OwnedVec pivots;
  call(VecCreateSeq(PETSC_COMM_SELF, factor->rmap->n, pivots.out()));
  get_diagonal(factor, pivots);
  const PetscScalar* first = nullptr;
  call(VecGetArrayRead(pivots, &first));
  const PetscScalar* const end = first + factor->rmap->n;
  const auto below =
      static_cast<PetscInt>(std::count_if(first, end, [](PetscScalar x) { return PetscRealPart(x) < 0; }));
  const auto above =
      static_cast<PetscInt>(std::count_if(first, end, [](PetscScalar x) { return PetscRealPart(x) > 0; }));
  call(VecRestoreArrayRead(pivots, &first));
  if (negative) *negative = below;
  if (zero) *zero = factor->rmap->n - below - above;
  if (positive) *positive = above;
}

void get_info(Mat factor, MatInfoType type, MatInfo* info) {
  const Factor& self = Factor::of(factor);
  if (self.on_host && !self.has_device_factors()) return call(MatGetInfo(self.on_host, type, info));
  *info = {};
  info->block_size = 1;
  const auto count = [&](const auto& factors) {
    info->nz_used = info->nz_allocated = static_cast<double>(factors.entries());
    info->fill_ratio_given = factor->info.fill_ratio_given;
    info->fill_ratio_needed = info->nz_used / static_cast<double>(factors.matrix_entries());
  };
  if (self.on_device) count(*self.on_device);
  if (!self.by_blocks) return;
  count(*self.by_blocks);
  info->block_size = PetscSqr(PetscAbsInt(factor->rmap->bs));
}

void solver_type(Mat, MatSolverType* type) { *type = MATSOLVERCUDAMANAGED; }

void destroy(Mat factor) {
  delete &Factor::of(factor);
  factor->data = nullptr;
  call(PetscObjectComposeFunction(object(factor), function_name::factor_solver_type, nullptr));
}

void create_factor(Mat mat, MatFactorType type, Mat* result) {
  const bool hermitian =
      PetscDefined(USE_COMPLEX) && mat->hermitian == PETSC_BOOL3_TRUE && mat->symmetric != PETSC_BOOL3_TRUE;
  const char* const obstacle = !is_ours(mat) || bound_to_host(mat)
                                   ? "the matrix is of another type, or bound to the host"
                               : type == MAT_FACTOR_CHOLESKY               ? "Cholesky has no kernels"
                               : type == MAT_FACTOR_ICC && has_blocks(mat) ? "ICC has no kernels for BAIJ"
                               : type == MAT_FACTOR_LU && mat->rmap->n > Factors::most_rows_if_complete
                                   ? "the matrix is too large for a complete factor on the device"
                               : type == MAT_FACTOR_ICC && hermitian ? "the matrix is Hermitian"
                                                                     : nullptr;
  if (obstacle) {
    inform(mat, "The factorisation is left to PETSc, because ", obstacle);
    return call(MatGetFactor(mat, MATSOLVERPETSC, type, result));
  }
  OwnedMat factor;
  call(MatCreate(comm_of(mat), factor.out()));
  call(MatSetLayouts(factor, mat->rmap, mat->cmap));
  call(PetscObjectChangeTypeName(object(factor.get()), MATSOLVERCUDAMANAGED));
  note_replaced_type(object(factor.get()), type == MAT_FACTOR_ICC ? MATSEQSBAIJ : parent_type(parent_of(mat)));
  call(MatSetVecType(factor, VECCUDAMANAGED));
  call(PetscStrallocpy(MATSOLVERCUDAMANAGED, &factor->solvertype));
  call(PetscStrallocpy(type == MAT_FACTOR_LU ? MATORDERINGND : MATORDERINGNATURAL,
                       const_cast<char**>(&factor->preferredordering[type])));
  call(PetscObjectComposeFunction(object(factor.get()), function_name::factor_solver_type, entry<solver_type>));
  factor->data = new Factor;
  factor->factortype = type;
  factor->canuseordering = factor->preallocated = PETSC_TRUE;

  _MatOps& ops = *factor->ops;
  ops.destroy = entry<destroy>;
  ops.getinfo = entry<get_info>;
  ops.getdiagonal = entry<get_diagonal>;
  ops.solve = entry<solve<false>>;
  ops.solvetranspose = entry<solve<true>>;
  ops.matsolve = entry<solve_columns<false>>;
  ops.matsolvetranspose = entry<solve_columns<true>>;
  if (type == MAT_FACTOR_ICC) {
    ops.iccfactorsymbolic = entry<analyse_symmetric>;
    ops.choleskyfactornumeric = entry<compute>;
    ops.getinertia = entry<get_inertia>;
    ops.forwardsolve = entry<solve_half<Half::lower>>;
    ops.backwardsolve = entry<solve_half<Half::upper>>;
  } else {
    ops.ilufactorsymbolic = ops.lufactorsymbolic = entry<analyse>;
    ops.lufactornumeric = entry<compute>;
  }
  *result = factor.release();
}

}  // namespace

Prepare prepared_factors(Mat factor, bool transposed) {
  if (!has_type(factor, MATSOLVERCUDAMANAGED)) return nullptr;
  const Factor& self = Factor::of(factor);
  return self.host_is_current ? nullptr : self.solver(transposed);
}

void register_factorisations() {
  for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC, MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
    for (const MatType ours : {MATSEQAIJCUDAMANAGED, MATSEQBAIJCUDAMANAGED})
      call(MatSolverTypeRegister(MATSOLVERCUDAMANAGED, ours, type, entry<create_factor>));
  }
  // A PC remembers the solver of its first matrix, and asks that for the next. With `aij` first, it would be PETSc's.
  for (const MatType other : {MATSEQAIJ, MATSEQBAIJ, MATSEQSBAIJ, MATSEQDENSE, MATCONSTANTDIAGONAL}) {
    for (const MatFactorType type : {MAT_FACTOR_ILU, MAT_FACTOR_ICC, MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
      PetscErrorCode (*petscs)(Mat, MatFactorType, Mat*) = nullptr;
      call(MatSolverTypeGet(MATSOLVERPETSC, other, type, nullptr, nullptr, &petscs));
      if (petscs) call(MatSolverTypeRegister(MATSOLVERCUDAMANAGED, other, type, entry<create_factor>));
    }
  }
}

}  // namespace cudamanaged
