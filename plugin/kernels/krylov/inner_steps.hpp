// How a solve starts and ends that runs inside another's iteration, with no host to steer it.
#pragma once

#include <limits>

#include "kernels/krylov/cg_steps.hpp"
#include "kernels/krylov/gmres_steps.hpp"

namespace cudamanaged::inner {

inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

/// A solve that has failed gives NaN, as PETSc's preconditioners do, so that the outer one stops.
CUDAMANAGED_INLINE bool has_failed(const Progress& progress) {
  return progress.halt != Halt::none && progress.halt != Halt::test && progress.halt != Halt::zero_beta;
}

/// x += what CG still owes it. Moves 3 words a row.
struct EndCg : StepOf<Gate, 0> {
  using Loaded = Scalar;

  std::size_t size;
  const cg::CgState* state;
  const Scalar* p;
  Scalar* x;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    if (has_failed(state->progress)) return not_a_number;
    const Scalar owed = state->coefficients.owed;
    return is_zero(owed) ? x[i] : x[i] + owed * p[i];
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { x[i] = value; }
  std::vector<Operand> operands() const { return {reading(state, 1), reading(p, size), writing(x, size)}; }
};

/// Concludes BeginGmres.
struct KeepFirstNorm {
  CUDAMANAGED_INLINE void operator()(gmres::GmresState& s, const Scalar* sums) const {
    const Real norm = std::sqrt(real_part(sums[0]));
    if (!is_finite(norm)) return s.stop(Halt::bad_norm);
    s.residual = norm;
    s.coefficients.scale = norm > 0 ? 1 / norm : 1;
    norm > 0 ? s.record_norm(norm) : s.stop(Halt::test);
  }
};

/// The norm of the first residual.
struct BeginGmres : StepOf<gmres::GmresState, 1> {
  using Loaded = Scalar;

  std::size_t size;
  const Scalar* r;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const { return r[i]; }
  CUDAMANAGED_INLINE void store(std::size_t, Loaded value, const Coefficients&, Sums& sums) const {
    sums.at[0] += magnitude_squared(value);
  }
  CUDAMANAGED_INLINE static KeepFirstNorm conclusion() { return {}; }
  std::vector<Operand> operands() const { return {reading(r, size)}; }
};

/// A ForEach body that leaves the solution of the least-squares problem in the state's weights.
struct SolveLeastSquares : NoLoad {
  std::size_t size;
  gmres::GmresState* state;
  bool vectors_are_scaled;

  CUDAMANAGED_INLINE void store(std::size_t, int) const {
    if (!state->table.solve(state->columns, vectors_are_scaled, state->coefficients.weights.at))
      state->stop(Halt::breakdown);
  }
  std::vector<Operand> operands() const { return {scratch(state, 1)}; }
};

/// x = base + the weighted vectors. A null base is zero. Moves a word a row for each vector, and 2.
struct EndGmres : StepOf<Gate, 0>, gmres::Basis {
  using Loaded = Scalar;

  const gmres::GmresState* state;
  const Scalar* base;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const {
    if (has_failed(state->progress)) return not_a_number;
    Scalar sum = load_or(base, i, 0);
    for (int j = 0; j < state->columns; ++j) sum += state->coefficients.weights.at[j] * u.at[j][i];
    return sum;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { w[i] = value; }
  std::vector<Operand> operands() const {
    return joined(operands_with(writing(w, size)), {reading(state, 1), reading(base, size)});
  }
};

}  // namespace cudamanaged::inner
