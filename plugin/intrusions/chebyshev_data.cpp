#include "intrusions/chebyshev_data.hpp"

#include <petsc/private/kspimpl.h>

#include <algorithm>
#include <array>

#include "intrusions/self_test.hpp"
#include "intrusions/solver_settings.hpp"

namespace cudamanaged {
namespace {

std::size_t noise_flag_at = 0;
std::size_t data_bytes = 0;
PetscErrorCode (*solve_first_kind)(KSP) = nullptr;

bool find_noise_flag() {
  OwnedKSP ksp;
  call(KSPCreate(PETSC_COMM_SELF, ksp.out()));
  const SolverSettings settings(ksp, krylov_constructor(KSPCHEBYSHEV));
  const SolverSettings::Bytes noisy = settings.of(ksp);
  call(KSPChebyshevEstEigSetUseNoisy(ksp, PETSC_FALSE));
  noise_flag_at = std::mismatch(noisy.begin(), noisy.end(), settings.of(ksp).begin()).first - noisy.begin();
  data_bytes = noisy.size();
  return noise_flag_at < noisy.size() && !estimates_with_noise(ksp);
}

bool holds() {
  if (!find_noise_flag()) return false;
  const OwnedKSP given = probe_solver(KSPCHEBYSHEV);
  const OwnedKSP taken = probe_solver(KSPCHEBYSHEV);
  call(KSPChebyshevSetEigenvalues(given, 2, 1));
  swap_chebyshev_data(given, taken);
  const OwnedMat identity = probe_matrix(MATSEQAIJ, 1);
  call(KSPSetOperators(taken, identity, identity));
  call(PCSetType(taken->pc, PCNONE));
  call(KSPSetUp(taken));  // Chooses the solve.
  solve_first_kind = taken->ops->solve;
  const ChebyshevPolynomial found = polynomial_of(taken);
  const auto is_close = [](PetscReal value, PetscReal wanted) {
    return PetscAbsReal(value - wanted) < PETSC_SQRT_MACHINE_EPSILON;
  };
  return is_close(3 * found.scale, 2) && is_close(17 * found.second_omega, 18);
}

SelfTest self_test("a Chebyshev solver's data has a flag for noise, and can be lent to another KSP", holds);

ChebyshevPolynomial probe_polynomial(KSP ksp) {
  OwnedMat zero;
  call(MatCreateConstantDiagonal(PETSC_COMM_SELF, 1, 1, 1, 1, 0, zero.out()));
  OwnedKSP probe;
  call(KSPCreate(PETSC_COMM_SELF, probe.out()));
  call(KSPSetOperators(probe, zero, zero));
  call(PCSetType(probe->pc, PCNONE));
  call(MatCreateVecs(zero, &probe->vec_sol, &probe->vec_rhs));
  call(VecSet(probe->vec_rhs, 1));
  call(KSPSetWorkVecs(probe, 3));
  probe->normtype = KSP_NORM_NONE;
  probe->pc_side = PC_LEFT;
  std::array<PetscScalar, 2> x{};
  for (probe->max_it = 1; probe->max_it <= 2; ++probe->max_it) {
    call(VecSet(probe->vec_sol, 0));
    probe->data = ksp->data;
    const PetscErrorCode code = solve_first_kind(probe);
    probe->data = nullptr;
    call(code);
    call(VecSum(probe->vec_sol, &x[probe->max_it - 1]));
  }
  return {PetscRealPart(x[0]), PetscRealPart(x[1]) / (2 * PetscRealPart(x[0]))};
}

}  // namespace

ChebyshevPolynomial polynomial_of(KSP ksp) {
  struct Learnt {
    SolverSettings::Bytes data;
    ChebyshevPolynomial polynomial;
  };
  constexpr const char* attached_as = "cudamanaged_polynomial";
  self_test.require();
  if (!attached<Learnt>(ksp, attached_as)) attach(ksp, attached_as, std::make_unique<Learnt>());
  Learnt& learnt = *attached<Learnt>(ksp, attached_as);
  const auto* const data = static_cast<const std::byte*>(ksp->data);
  if (!std::equal(data, data + data_bytes, learnt.data.begin(), learnt.data.end()))
    learnt = {{data, data + data_bytes}, probe_polynomial(ksp)};
  return learnt.polynomial;
}

bool estimates_with_noise(KSP ksp) {
  self_test.require();
  return static_cast<const std::byte*>(ksp->data)[noise_flag_at] != std::byte{0};
}

void swap_chebyshev_data(KSP a, KSP b) {
  self_test.require();
  std::swap(a->data, b->data);
}

}  // namespace cudamanaged
