#include "direct/taken_factor.hpp"
#include <petsc/private/pcimpl.h>
#include "direct/finding_cudss.hpp"
#include "direct/orderings.hpp"
#include "direct/packages.hpp"
#include "exec/solve_log.hpp"
#include "gather/host_matrix.hpp"
#include "mat/dense/operation.hpp"
#include "mat/dense/type.hpp"
#include "mat/storage/identity.hpp"
#include "petsc/logging.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_taken_factor";
constexpr const char* owner_as = "cudamanaged_factor_owner";

bool is_cholesky(Mat factor) { return factor->factortype == MAT_FACTOR_CHOLESKY; }

}  // namespace

struct TakenFactor::Ops {
  template <class OnGpu, class OnHost>
  static void solve_somewhere(Mat factor, const OnGpu& on_gpu, const OnHost& on_host) {
    TakenFactor& self = *of(factor);
    require(self.has_values_, Failure::wrong_state, "The numeric factorisation has not been done");
    LedFactors* const factors = self.usable_factors();
    if (factors && self.attempt([&] { on_gpu(*factors); })) return;
    if (self.place_ == Place::nowhere) self.catch_up();
    on_host(self.place_ == Place::rescue ? self.rescue_.get() : factor);
  }

  template <bool transposed>
  static void solve(Mat factor, Vec b, Vec x) {
    solve_somewhere(
        factor, [&](LedFactors& factors) { factors.solve(b, x, transposed); },
        [&](Mat host) { call((transposed ? MatSolveTranspose : MatSolve)(host, b, x)); });
  }

  template <bool transposed>
  static void solve_columns(Mat factor, Mat b, Mat x) {
    if (factor->factorerrortype != MAT_FACTOR_NOERROR) return petsc_version::mark_as_failed(x);
    OwnedMat copy;  // The host may have to start again.
    if (b == x) call(MatDuplicate(b, MAT_COPY_VALUES, copy.out()));
    if (copy) b = copy;
    if (!is_dense(b) || !is_dense(x)) of(factor)->leave("the right-hand sides are not dense");
    const auto on_gpu = [&](LedFactors& factors) {
      if (size_of(comm_of(factor)) == 1) return apply_to_columns("MatMatSolve", factors.solver(transposed), b, x);
      for (PetscInt k = 0; k < b->cmap->N; ++k) {
        Vec in = nullptr;
        Vec out = nullptr;
        call(MatDenseGetColumnVecRead(b, k, &in));
        call(MatDenseGetColumnVecWrite(x, k, &out));
        const PetscErrorCode code = (transposed ? MatSolveTranspose : MatSolve)(factor, in, out);
        call(MatDenseRestoreColumnVecWrite(x, k, &out));
        call(MatDenseRestoreColumnVecRead(b, k, &in));
        call(code);
      }
    };
    solve_somewhere(factor, on_gpu,
                    [&](Mat host) { call((transposed ? MatMatSolveTranspose : MatMatSolve)(host, b, x)); });
  }

  /// For what only the package can do.
  template <auto Function, class... Args>
  static PetscErrorCode by_package(Mat factor, Args... args) {
    const PetscErrorCode code = guard(nullptr, [&] { of(factor)->leave("the program needs more of it than solves"); });
    return code == PETSC_SUCCESS ? Function(factor, args...) : code;
  }

  static void get_info(Mat factor, MatInfoType type, MatInfo* info) {
    TakenFactor& self = *of(factor);
    if (self.place_ == Place::nowhere && self.has_values_) self.catch_up();
    if (self.place_ == Place::package) return call(MatGetInfo(factor, type, info));
    if (self.place_ == Place::rescue) return call(MatGetInfo(self.rescue_, type, info));
    const double entries = self.is_on_gpu() ? static_cast<double>(self.led_->entries()) : self.entries_;
    *info = {};
    info->block_size = 1;
    info->nz_used = info->nz_allocated = entries;
    info->fill_ratio_given = self.info_.fill;
    info->fill_ratio_needed = std::max(1.0, entries / self.entries_);
  }

  static void view(Mat factor, PetscViewer viewer) {
    TakenFactor& self = *of(factor);
    PetscViewerFormat format{};
    call(PetscViewerGetFormat(viewer, &format));
    const bool is_summary = has_type(viewer, PETSCVIEWERASCII) &&
                            (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL);
    if (is_summary && self.place_ == Place::rescue)
      return call(PetscViewerASCIIPrintf(viewer, "factored by MUMPS, since cuDSS has failed\n"));
    if (is_summary && self.is_on_gpu())
      return call(PetscViewerASCIIPrintf(viewer, "factored on the GPU by cuDSS, and each solve is checked\n"));
    self.leave("the program views the factors");
    if (factor->ops->view) call(factor->ops->view(factor, viewer));
  }

  static _MatOps in_place_of(const _MatOps& packages) {
    _MatOps ops = packages;
    ops.solve = entry<solve<false>>;
    ops.solvetranspose = entry<solve<true>>;
    ops.matsolve = entry<solve_columns<false>>;
    ops.matsolvetranspose = entry<solve_columns<true>>;
    ops.solveadd = ops.solvetransposeadd = nullptr;
    ops.getinfo = entry<get_info>;
    ops.view = entry<view>;
    ops.forwardsolve = by_package<MatForwardSolve>;
    ops.backwardsolve = by_package<MatBackwardSolve>;
    ops.getinertia = by_package<MatGetInertia>;
    ops.getdiagonal = by_package<MatGetDiagonal>;
    ops.mattransposesolve = by_package<MatMatTransposeSolve>;
    ops.solves = by_package<MatSolves>;
    return ops;
  }
};

double count_entries(Mat mat) {
  const HostMatrix rows(mat);
  double entries = static_cast<double>(rows.entries()) * (rows.is_upper() ? 2 : 1);
  if (size_of(comm_of(mat)) > 1) call_mpi(MPI_Allreduce(MPI_IN_PLACE, &entries, 1, MPI_DOUBLE, MPI_SUM, comm_of(mat)));
  return entries;
}

TakenFactor* TakenFactor::of(Mat factor) { return attached<TakenFactor>(factor, attached_as); }

TakenFactor::TakenFactor(Mat factor, Role role, const Package& package)
    : factor_(factor), role_(role), package_(package) {
  if (std::string_view(factor->solvertype) == MATSOLVERMUMPS) mumps = std::make_unique<MumpsGetters>(factor);
}

void TakenFactor::take(Mat factor, Role role, const Package& package, Mat mat, IS rows, IS columns,
                       const MatFactorInfo& info) {
  attach(factor, attached_as, std::make_unique<TakenFactor>(factor, role, package));
  TakenFactor& self = *of(factor);
  self.matrix_ = OwnedMat::share(mat);
  self.rows_ = OwnedIS::share(rows);
  self.columns_ = OwnedIS::share(columns);
  self.analysis_info_ = self.info_ = info;
  self.entries_ = std::max(count_entries(mat), 1.0);
  if (const std::string why = why_package_must_run(factor, info); !why.empty()) return self.leave(why);
  if (!self.pays(false)) return self.catch_up();
  self.exchange_ops(true);
  use_options_of_package(factor);
  call(PetscObjectStateIncrease(object(factor)));
}

void TakenFactor::release(Mat factor) {
  of(factor)->exchange_ops(false);
  call(PetscObjectCompose(object(factor), attached_as, nullptr));
}

void TakenFactor::exchange_ops(bool to_ours) {
  if (std::exchange(has_our_ops_, to_ours) == to_ours) return;
  if (mumps) mumps->stand_in(to_ours);
  if (to_ours) {
    package_ops_ = std::exchange(*factor_->ops, Ops::in_place_of(*factor_->ops));
    package_is_allocated_ = std::exchange(factor_->preallocated, PETSC_TRUE);
    package_is_assembled_ = factor_->assembled;
  } else {
    *factor_->ops = package_ops_;
    factor_->preallocated = package_is_allocated_;
    factor_->assembled = package_is_assembled_;
  }
}

/// The first use costs about what the host takes for a matrix of `entries_to_start`, whose reordering is most of that.
bool TakenFactor::pays(bool counts) {
  constexpr double entries_to_start = 6e5;
  if (role_ == Role::piece || led_ || rescue_) return true;
  Group& group = *Group::of(comm_of(factor_));
  double& so_far = group.start.entries_factored;
  const bool is_forced = role_ == Role::asked_for || has_given_min_rows() || merge_request() == MergeRequest::always;
  if (!is_forced && so_far + entries_ < entries_to_start) {
    so_far += counts ? entries_ / 4 : 0;
    return false;
  }
  const std::string why_not = ready_cudss(group);
  if (!why_not.empty()) leave(why_not);
  if (why_not.empty()) so_far = INFINITY;
  group.start.is_done = group.start.is_done || why_not.empty();
  return why_not.empty();
}

void TakenFactor::copy(Mat mat) {
  const Hash identity = mix(id_of(mat), mat->nonzerostate);
  const bool is_same = on_all_ranks(comm_of(mat), std::exchange(identity_, identity) == identity);
  const Hash pattern = is_same ? pattern_ : HostMatrix(mat).pattern_checksum();
  if (!on_all_ranks(comm_of(mat), std::exchange(pattern_, pattern) == pattern)) led_.reset();
  // Several ranks give their rows from the host.
  const bool converts = is_ours(mat) && size_of(comm_of(mat)) > 1;
  if (copy_ && is_same && !converts) {
    call(MatCopy(mat, copy_, SAME_NONZERO_PATTERN));
  } else {
    copy_ = {};
    call(converts ? MatConvert(mat, parent_type(parent_of(mat)), MAT_INITIAL_MATRIX, copy_.out())
                  : MatDuplicate(mat, MAT_COPY_VALUES, copy_.out()));
  }
  call(MatPropagateSymmetryOptions(mat, copy_));
  call(MatSetErrorIfFailure(copy_, mat->erroriffailure));
  matrix_ = OwnedMat::share(copy_);
}

void TakenFactor::factor(Mat mat, const MatFactorInfo& info, PC owner, bool will_be_merged) {
  info_ = info;
  version_ = next_serial_number();
  owner_.reset();
  has_values_ = false;
  place_ = Place::nowhere;
  matrix_ = OwnedMat::share(mat);
  std::string why = why_package_must_run(factor_, info);
  if (mumps && mumps->has_answered_alone()) why = MumpsGetters::reason;
  if (!why.empty()) leave(why);
  const bool is_ours_to_do = !has_left_ && pays(true) && (role_ != Role::piece || will_be_merged);
  has_values_ = true;
  if (!is_ours_to_do) return catch_up();

  copy(mat);
  exchange_ops(true);
  factor_->assembled = PETSC_TRUE;
  factor_->factorerrortype = MAT_FACTOR_NOERROR;
  call(PetscObjectStateIncrease(object(factor_)));
  if (owner && !attached<std::shared_ptr<PC>>(owner, owner_as))
    attach(owner, owner_as, std::make_unique<std::shared_ptr<PC>>(std::make_shared<PC>(owner)));
  if (owner) owner_ = *attached<std::shared_ptr<PC>>(owner, owner_as);
  if (rescue_) return rescue();
  if (role_ == Role::piece) return;

  const EventLog log("DirectFactor", MAT_CLASSID);
  const bool is_hermitian = PetscDefined(USE_COMPLEX) && is_cholesky(factor_) && mat->hermitian == PETSC_BOOL3_TRUE;
  if (!led_)
    led_ = std::make_unique<LedFactors>(
        copy_, CheckedFactors::Kind{is_cholesky(factor_), is_hermitian, demands_positive(factor_, mat)});
  if (!attempt([&] { led_->factor(copy_); })) return;
  place_ = Place::gpu;
  note(role_ == Role::asked_for ? "by cuDSS" : concat("by cuDSS, in place of ", factor_->solvertype));
}

bool TakenFactor::attempt(const std::function<void()>& work) {
  std::string reason = "the factors do not fit the GPU";
  try {
    work();
    return true;
  } catch (const Refusal& refusal) {
    reason = refusal.reason;
  } catch (const Error& error) {
    if (error.failure() != Failure::out_of_memory) throw;
  }
  PetscBool can_rescue = PETSC_FALSE;
  if (role_ == Role::asked_for && !mumps && !(PetscDefined(USE_COMPLEX) && is_cholesky(factor_)))
    call(MatGetFactorAvailable(copy_, MATSOLVERMUMPS, factor_->factortype, &can_rescue));
  if (!can_rescue) {
    leave(reason);
    return false;
  }
  led_.reset();
  note("left to mumps, because " + reason);
  call(MatGetFactor(copy_, MATSOLVERMUMPS, factor_->factortype, rescue_.out()));
  call(is_cholesky(factor_) ? MatCholeskyFactorSymbolic(rescue_, copy_, nullptr, &info_)
                            : MatLUFactorSymbolic(rescue_, copy_, nullptr, nullptr, &info_));
  rescue();
  return false;
}

void TakenFactor::rescue() {
  place_ = Place::rescue;
  call(MatFactorClearError(rescue_));
  call((is_cholesky(factor_) ? MatCholeskyFactorNumeric : MatLUFactorNumeric)(rescue_, copy_, &info_));
  factor_->factorerrortype = rescue_->factorerrortype;
  if (const auto owner = owner_.lock()) (*owner)->failedreason = static_cast<PCFailedReason>(factor_->factorerrortype);
}

void TakenFactor::catch_up() {
  exchange_ops(false);
  place_ = Place::package;
  const bool analyses = !std::exchange(package_has_analysed_, true);
  if (analyses) {
    const auto [rows, columns] = due_orderings(matrix_, rows_, columns_);
    package_.analyse(factor_, matrix_, rows, columns, &analysis_info_);
  }
  if (has_values_ && !(analyses && factor_->factorerrortype)) package_.factor(factor_, matrix_, &info_);
  if (has_values_) matrix_ = {};
  const auto owner = owner_.lock();  // Whose set-up is over, and has seen no failure.
  if (owner && factor_->factorerrortype) (*owner)->failedreason = static_cast<PCFailedReason>(factor_->factorerrortype);
}

void TakenFactor::leave(const std::string& reason) {
  if (std::exchange(has_left_, true)) return;
  const bool has_sweeps = has_type(factor_, MATSOLVERCUDAMANAGED);
  if (role_ != Role::piece) note(concat("left to ", has_sweeps ? "sweeps" : factor_->solvertype, ", because ", reason));
  led_.reset();
  rescue_ = {};
  if (place_ != Place::package) catch_up();
}

LedFactors* TakenFactor::usable_factors() {
  if (!is_on_gpu()) return nullptr;
  if (const std::string why = why_package_must_run(factor_, info_); !why.empty()) leave(why);
  return led_.get();
}

void TakenFactor::note(const std::string& what) const {
  const std::string text = concat(is_cholesky(factor_) ? "cholesky " : "lu ", what);
  inform(factor_, text);
  if (rank_in(comm_of(factor_)) > 0) return;
  ++solve_log().factorisations[text];
  solve_log().has_led = true;
}

}  // namespace cudamanaged
