#include "direct/taking.hpp"
#include <petsc/private/pcimpl.h>
#include "direct/orderings.hpp"
#include "direct/packages.hpp"
#include "direct/taken_factor.hpp"
#include "exec/sharing.hpp"
#include "gather/host_matrix.hpp"
#include "intrusions/composed_functions.hpp"
#include "intrusions/object_layout.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/identity.hpp"
#include "petsccudamanaged.h"
#include "solver/factors.hpp"

namespace cudamanaged {

namespace {

using Role = TakenFactor::Role;

constexpr const char* asked_mark = "cudamanaged_named_solver";
constexpr const char* remembered_mark = "cudamanaged_remembered_solver";

thread_local PC being_set_up = nullptr;

/// The set-up is outside a guard, so that an exception from a user's callback reaches the user.
PetscErrorCode set_up(PC pc) {
  const auto restore = [outer = std::exchange(being_set_up, pc)](PC*) { being_set_up = outer; };
  const std::unique_ptr<PC, decltype(restore)> on_exit(&pc, restore);
  return onward<PCSetUp>(pc);
}

/// A set-up notes the solver that it has found, which nobody has asked for.
void set_solver(PC pc, MatSolverType type) {
  call(onward<PCFactorSetMatSolverType>(pc, type));
  if (pc == being_set_up) return attach(pc, remembered_mark, std::make_unique<bool>(true));
  call(PetscObjectCompose(object(pc), remembered_mark, nullptr));
}

void name_our_solver(Mat, MatSolverType* type) { *type = MATSOLVERCUDAMANAGED; }

void get_factor(Mat mat, MatSolverType type, MatFactorType kind, Mat* factor) {
  call(onward<MatGetFactor>(mat, type, kind, factor));
  if (!*factor || (kind != MAT_FACTOR_LU && kind != MAT_FACTOR_CHOLESKY)) return;
  const bool names_ours = type && std::string_view(type) == MATSOLVERCUDAMANAGED;
  const bool is_remembered = being_set_up && attached<bool>(being_set_up, remembered_mark);
  if (names_ours || ((!type || is_remembered) && is_ours(mat)))
    attach(*factor, asked_mark, std::make_unique<bool>(names_ours && !is_remembered));
  if (names_ours && size_of(comm_of(mat)) > 1)
    call(PetscObjectComposeFunction(object(*factor), function_name::factor_solver_type, entry<name_our_solver>));
}

void get_ordering(Mat mat, MatOrderingType type, IS* rows, IS* columns) {
  PC pc = being_set_up;
  PetscBool is_in_place = PETSC_TRUE;
  if (pc && pc->pmat == mat && (has_type(pc, PCLU) || has_type(pc, PCCHOLESKY)))
    call(PCFactorGetUseInPlace(pc, &is_in_place));
  const bool may_be_unused = !is_in_place && type && std::string_view(type) != MATORDERINGEXTERNAL &&
                             size_of(comm_of(mat)) == 1 && mat->rmap->n > Factors::most_rows_if_complete &&
                             (is_ours(mat) || (switch_is_on() && HostMatrix::takes(mat)));
  may_be_unused ? put_off_ordering(mat, type, rows, columns) : call(onward<MatGetOrdering>(mat, type, rows, columns));
}

bool has_plain_entries(Mat mat) {
  if (!mat->assembled || mat->factortype != MAT_FACTOR_NONE || mat->rmap->N != mat->cmap->N) return false;
  const bool is_usable = is_ours(mat) ? !bound_to_host(mat) && !has_replaced_ops(mat)
                                      : HostMatrix::takes(mat) && !is_maij(mat) && !has_programs_op(*mat->ops);
  return on_all_ranks(comm_of(mat), is_usable && mat->rmap->n == mat->cmap->n);
}

std::optional<Role> role_for(Mat factor, Mat mat) {
  const bool* const is_named = attached<bool>(factor, asked_mark);
  const bool is_asked_for = is_named && *is_named;
  if (!is_asked_for && !(is_replaceable(factor) && (is_named != nullptr || switch_is_on()))) return std::nullopt;
  if (!has_plain_entries(mat) || factor->rmap->N != mat->rmap->N) return std::nullopt;
  const int ranks = size_of(comm_of(mat));
  const bool is_large =
      merge_request() == MergeRequest::always ||
      (has_given_min_rows() ? mat->rmap->N >= switch_min_rows(1) : count_entries(mat) >= least_entries_to_take);
  if (ranks == 1 && merges_ranks() && !is_ours(mat) && is_setting_up_merged_solve)
    return is_large || is_asked_for || mat->rmap->N == 0 ? std::optional(Role::piece) : std::nullopt;
  if (mat->rmap->N == 0) return std::nullopt;
  if (!is_asked_for && (!is_large || (ranks == 1 && merges_ranks() && !is_ours(mat)) ||
                        (ranks > 1 && merge_request() == MergeRequest::never)))
    return std::nullopt;
  const std::shared_ptr<Group> group = Group::of(comm_of(mat));
  if (!group->works() || group->is_one_of_several()) return std::nullopt;
  return is_asked_for ? Role::asked_for : Role::led;
}

void analyse_by_package(Mat factor, Mat mat, IS rows, IS columns, const MatFactorInfo* info) {
  call(factor->factortype == MAT_FACTOR_LU ? onward<MatLUFactorSymbolic>(factor, mat, rows, columns, info)
                                           : onward<MatCholeskyFactorSymbolic>(factor, mat, rows, info));
}

void factor_by_package(Mat factor, Mat mat, const MatFactorInfo* info) {
  call((factor->factortype == MAT_FACTOR_LU ? onward<MatLUFactorNumeric>
                                            : onward<MatCholeskyFactorNumeric>)(factor, mat, info));
}

MatFactorInfo or_default(const MatFactorInfo* info) {
  MatFactorInfo usual;
  call(MatFactorInfoInitialize(&usual));
  return info ? *info : usual;
}

/// Returns false if the package is to do it.
bool take(MatFactorType kind, Mat factor, Mat mat, IS rows, IS columns, const MatFactorInfo* info) {
  if (!factor || !mat || factor->factortype != kind) return false;
  const TakenFactor* const earlier = TakenFactor::of(factor);
  if (earlier && earlier->has_left()) return false;
  if (earlier) TakenFactor::release(factor);
  const std::optional<Role> role = role_for(factor, mat);
  if (role)
    TakenFactor::take(factor, *role, {analyse_by_package, factor_by_package}, mat, rows, columns, or_default(info));
  return role.has_value();
}

void analyse_lu(Mat factor, Mat mat, IS rows, IS columns, const MatFactorInfo* info) {
  if (take(MAT_FACTOR_LU, factor, mat, rows, columns, info)) return;
  std::tie(rows, columns) = due_orderings(mat, rows, columns);
  call(onward<MatLUFactorSymbolic>(factor, mat, rows, columns, info));
}

void analyse_cholesky(Mat factor, Mat mat, IS order, const MatFactorInfo* info) {
  if (take(MAT_FACTOR_CHOLESKY, factor, mat, order, order, info)) return;
  call(onward<MatCholeskyFactorSymbolic>(factor, mat, due_orderings(mat, order, order).first, info));
}

template <auto Function>
void compute(Mat factor, Mat mat, const MatFactorInfo* info) {
  TakenFactor* const taken = factor && mat ? TakenFactor::of(factor) : nullptr;
  if (!taken || taken->has_left()) return call(onward<Function>(factor, mat, info));
  require(mat->rmap->N == factor->rmap->N && has_plain_entries(mat), Failure::wrong_state,
          "The matrix is not assembled, or is not like that of the symbolic factorisation");
  taken->factor(mat, or_default(info), being_set_up, is_setting_up_merged_solve);
}

/// PETSc has no parallel factor of its own, so another package's stands by.
void create_parallel_factor(Mat mat, MatFactorType kind, Mat* factor) {
  for (const MatSolverType package : {MATSOLVERMUMPS, MATSOLVERSUPERLU_DIST}) {
    PetscBool is_there = PETSC_FALSE;
    call(MatGetFactorAvailable(mat, package, kind, &is_there));
    if (is_there) return call(MatGetFactor(mat, package, kind, factor));
  }
  fail(Failure::unsupported,
       "On several ranks the solver cudamanaged needs a PETSc with MUMPS or SuperLU_DIST, to fall back on");
}

}  // namespace

void register_parallel_factors() {
  for (const MatType type : {MATMPIAIJ, MATMPIBAIJ, MATMPISBAIJ}) {
    for (const MatFactorType kind : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
      PetscErrorCode (*usual)(Mat, MatFactorType, Mat*) = nullptr;
      call(MatSolverTypeGet(nullptr, type, kind, nullptr, nullptr, &usual));
      if (usual) call(MatSolverTypeRegister(MATSOLVERCUDAMANAGED, type, kind, entry<create_parallel_factor>));
    }
  }
}

void take_direct_solves(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_REDIRECTION(PCSetUp, set_up), CUDAMANAGED_REDIRECTION(PCFactorSetMatSolverType, entry<set_solver>),
       CUDAMANAGED_REDIRECTION(MatGetFactor, entry<get_factor>),
       CUDAMANAGED_REDIRECTION(MatGetOrdering, entry<get_ordering>),
       CUDAMANAGED_REDIRECTION(MatReorderForNonzeroDiagonal, entry<reorder_for_diagonal>),
       CUDAMANAGED_REDIRECTION(MatLUFactorSymbolic, entry<analyse_lu>),
       CUDAMANAGED_REDIRECTION(MatCholeskyFactorSymbolic, entry<analyse_cholesky>),
       CUDAMANAGED_REDIRECTION(MatLUFactorNumeric, entry<compute<MatLUFactorNumeric>>),
       CUDAMANAGED_REDIRECTION(MatCholeskyFactorNumeric, entry<compute<MatCholeskyFactorNumeric>>)});
}

}  // namespace cudamanaged
