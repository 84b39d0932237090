// Solvers inside a preconditioner, whose iterations no host need steer.
#include "intrusions/chebyshev_data.hpp"
#include "intrusions/hidden_settings.hpp"
#include "pc/known_code.hpp"
#include "pc/late_factorisations.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "reader/reader.hpp"

namespace cudamanaged {

namespace {

using Krylov = node::Krylov;

/// A graph has launches for each step.
constexpr PetscInt most_steps = 100;

bool is_either(KSP ksp, KSPType plain, KSPType fused) { return has_type(ksp, plain) || has_type(ksp, fused); }

/// Whether KSPSolve() does more than run the method.
bool has_extras(KSP ksp) {
  return shows_more_than_outcome(ksp) || changes_system(ksp) || ksp->convergedreasonviewer || ksp->view ||
         ksp->res_hist || ksp->err_hist || ksp->calc_sings || ksp->calc_ritz ||
         (ksp->converged != KSPConvergedDefault && ksp->converged != KSPConvergedSkip);
}

bool tests_norms(KSP ksp) { return ksp->normtype != KSP_NORM_NONE && ksp->converged != KSPConvergedSkip; }

/// What KSP_PCApply() does.
Node preconditioning(const Reader& reader, KSP ksp, bool transposed) {
  Node plain = reader.preconditioner(ksp->pc, transposed);
  MatNullSpace space = transposed ? ksp->pc->mat->transnullsp : ksp->pc->mat->nullsp;
  return space && ksp->pc_side == PC_LEFT ? node::Chain{plain, reader.null_space(space, ksp->pc->mat)} : plain;
}

Node read_richardson(const Reader& reader, KSP ksp, bool transposed) {
  const Real scale = richardson_scale(ksp);
  const bool uses_guess = !ksp->guess_zero;
  if (ksp->pc->ops->applyrichardson && scale == 1 && !transposed && !ksp->pc->pmat->nullsp) {
    if (has_type(ksp->pc, PCSOR)) return read_sor_iterations(reader, ksp->pc, ksp->max_it, uses_guess);
    return on_host("richardson leaves its iterations to ", object(ksp->pc)->type_name);
  }
  if (tests_norms(ksp) || scales_itself(ksp)) return on_host("an inner richardson takes norms");
  return node::Polynomial{reader.matrix(ksp->pc->mat, transposed),
                          preconditioning(reader, ksp, transposed),
                          {std::vector<PolynomialStep>(ksp->max_it, {1, scale})},
                          uses_guess};
}

Node read_krylov(const Reader& reader, KSP ksp, bool transposed) {
  const bool is_cg = is_either(ksp, KSPCG, KSPFUSEDCG);
  const bool is_flexible = is_either(ksp, KSPFGMRES, KSPFUSEDFGMRES);
  PetscInt restart = ksp->max_it;
  if (!is_cg) call(KSPGMRESGetRestart(ksp, &restart));
  const bool is_plain = is_cg ? !has_other_variant(ksp) && !ksp->converged_neg_curve
                              : petsc_version::uses_plain_gram_schmidt(ksp) && ksp->pc_side != PC_SYMMETRIC &&
                                    !(is_flexible && modifies_preconditioner(ksp));
  // A tolerance would then be relative to the right-hand side, and not to the first residual.
  if (!is_plain || restart < ksp->max_it ||
      (tests_norms(ksp) && (!ksp->guess_zero || ksp->min_it > 0 || ksp->chknorm >= 0)))
    return on_host("an inner ", object(ksp)->type_name, " has settings that only the host can follow");
  const Krylov::Method method = is_cg                     ? Krylov::Method::cg
                                : is_flexible             ? Krylov::Method::flexible_gmres
                                : ksp->pc_side == PC_LEFT ? Krylov::Method::left_gmres
                                                          : Krylov::Method::right_gmres;
  Krylov krylov{method, reader.matrix(ksp->pc->mat, transposed), preconditioning(reader, ksp, transposed),
                static_cast<int>(ksp->max_it), !ksp->guess_zero};
  if (!tests_norms(ksp)) return krylov;
  krylov.norm = ksp->normtype == KSP_NORM_PRECONDITIONED ? Krylov::Norm::preconditioned
                : ksp->normtype == KSP_NORM_NATURAL      ? Krylov::Norm::natural
                                                         : Krylov::Norm::unpreconditioned;
  krylov.relative_tolerance = ksp->rtol;
  krylov.absolute_tolerance = ksp->abstol;
  return krylov;
}

Node read_method(const Reader& reader, KSP ksp, bool transposed) {
  const char* const type = object(ksp)->type_name;
  if (is_either(ksp, KSPPREONLY, KSPNONE))
    return ksp->guess_zero ? preconditioning(reader, ksp, transposed) : on_host("preonly has a guess");
  const bool is_krylov = is_either(ksp, KSPCG, KSPFUSEDCG) || is_either(ksp, KSPGMRES, KSPFUSEDGMRES) ||
                         is_either(ksp, KSPFGMRES, KSPFUSEDFGMRES);
  const bool is_chebyshev = is_either(ksp, KSPCHEBYSHEV, KSPFUSEDCHEBYSHEV);
  if (!is_krylov && !is_chebyshev && !has_type(ksp, KSPRICHARDSON))
    return on_host("an inner ", type, " cannot be recorded");
  const PetscInt most = is_krylov ? Krylov::most_iterations : most_steps;
  if (ksp->max_it < 1 || ksp->max_it > most)
    return on_host("an inner ", type, " may take more than ", most, " iterations, or none");
  if (is_krylov)
    return reader.reaches(comm_of(ksp)) && !reader.is_split(comm_of(ksp))
               ? read_krylov(reader, ksp, transposed)
               : on_host("an inner ", type, " makes sums over several devices");
  if (!is_chebyshev) return read_richardson(reader, ksp, transposed);
  KSPChebyshevKind kind = KSP_CHEBYSHEV_FIRST;
  call(KSPChebyshevGetKind(ksp, &kind));
  if (kind != KSP_CHEBYSHEV_FIRST || tests_norms(ksp))
    return on_host("an inner chebyshev takes norms, or is not of the first kind");
  return read_chebyshev(reader, ksp, transposed, reader.matrix(ksp->pc->mat, transposed));
}

}  // namespace

Node read_chebyshev(const Reader& reader, KSP ksp, bool transposed, Node matrix) {
  Node preconditioner = preconditioning(reader, ksp, transposed);
  if (preconditioner.obstacle()) return preconditioner;
  const ChebyshevPolynomial polynomial = polynomial_of(ksp);
  node::Steps steps;
  Real omega = 1;
  for (PetscInt k = 0; k < ksp->max_it; ++k) {
    omega = polynomial.omega_at(k, omega);
    steps.all.push_back({omega, omega * polynomial.scale});
  }
  return node::Polynomial{std::move(matrix), preconditioner, steps, !ksp->guess_zero};
}

Node Reader::solver(KSP ksp, bool transposed, bool may_have_guess) const {
  if (!on_all_ranks(comm_of(ksp), !has_extras(ksp)))
    return on_host("an inner solver has a monitor, a test or another extra");
  {
    std::optional<PutOffWaits> waits;
    if (ksp->setupstage != KSP_SETUP_NEWRHS) waits.emplace(false);  // A set-up may read a matrix unasked.
    call(KSPSetUp(ksp));
  }
  if (!LateFactorisations::has(ksp->pc)) set_up_preconditioner(ksp->pc);
  call(KSPSetUpOnBlocks(ksp));
  if (!ksp->guess_zero && !may_have_guess) return on_host("an inner solver starts from its previous result");
  Node method = read_method(*this, ksp, transposed);
  if (ksp->reason == KSP_DIVERGED_PC_FAILED && !method.obstacle())
    return on_host("the set-up of an inner solver has failed");
  // KSPSolve() takes the transpose's null space out of the right-hand side.
  MatNullSpace space = transposed ? ksp->pc->mat->nullsp : ksp->pc->mat->transnullsp;
  return space ? node::Chain{null_space(space, ksp->pc->mat), method} : method;
}

}  // namespace cudamanaged
