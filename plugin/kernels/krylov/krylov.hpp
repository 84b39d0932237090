// What the steps of the fused Krylov methods share.
#pragma once

#include "kernels/core/step.hpp"

namespace cudamanaged {

/// Why a method has stopped, for the host to turn into a reason.
enum class Halt : std::int32_t {
  none,
  test,  ///< The convergence test might end the solve. If it does not, the method can go on.
  bad_dot,
  bad_norm,
  breakdown,
  zero_rho,  ///< A breakdown, unless the test says otherwise.
  exact,
  zero_beta,
  indefinite_preconditioner,
  indefinite_matrix,
  null_rotation,
  long_step,    ///< The solution would grow beyond its bound, unless the test ends the solve.
  eigenvector,  ///< The right-hand side is lost in the rounding of A x, unless the test ends the solve.
};

CUDAMANAGED_INLINE bool is_finite(Real x) { return x - x == 0; }  // NOLINT(misc-redundant-expression): NaN otherwise
#if defined(PETSC_USE_COMPLEX)
CUDAMANAGED_INLINE bool is_finite(Scalar x) { return is_finite(x.real()) && is_finite(x.imag()); }
#endif

struct Progress {
  static constexpr int kept_norms = 40;

  Index iterations = 0;
  Index measured = 0;  ///< The last iteration that has a residual norm.
  Halt halt = Halt::none;
  Real norms[kept_norms] = {};

  // The host is asked for a test unless the norm is between these and the limit is still ahead.
  Real above = 0;
  Real below = 0;
  Index limit = 0;
  Real relative = 0;  ///< For a solve that no host steers: `above` rises to this share of the first norm.

  CUDAMANAGED_INLINE Real norm_at(Index iteration) const { return norms[iteration % kept_norms]; }
};

template <class MethodCoefficients>
struct KrylovState {
  using Coefficients = MethodCoefficients;

  Coefficients coefficients = {};
  Progress progress = {};

  CUDAMANAGED_INLINE void stop(Halt why) {
    progress.halt = why;
    coefficients.stopped = true;
  }
  CUDAMANAGED_INLINE void record_norm(Real norm) {
    if (progress.iterations == 0 && progress.relative > 0)
      progress.above = std::fmax(progress.above, progress.relative * norm);
    progress.measured = progress.iterations;
    progress.norms[progress.iterations % Progress::kept_norms] = norm;
    if (!(norm > progress.above && norm < progress.below && progress.iterations < progress.limit)) stop(Halt::test);
  }
};

/// A graph outlives the solution that it was recorded for, so its steps have a null `x` and find it here.
struct KrylovCoefficients : Gate::Coefficients {
  std::uint32_t origin = 0;  ///< Where this system's column starts, in the arrays that several systems share.
  Scalar* solution = nullptr;

  /// Turns a step's index into one for the solution, or for a diagonal preconditioner.
  CUDAMANAGED_INLINE std::size_t row(std::size_t i) const { return i - origin; }
};

CUDAMANAGED_INLINE Scalar load_or(const Scalar* array, std::size_t i, Scalar otherwise) {
  return array ? array[i] : otherwise;
}

struct StartState : KrylovState<KrylovCoefficients> {
  Real norm_squared = 0;
};

/// Concludes StartResidual.
struct KeepNorm {
  CUDAMANAGED_INLINE void operator()(StartState& state, const Scalar* sums) const {
    state.norm_squared = real_part(sums[0]);
  }
};

/// r = left * (b - ax), its norm, and copy = right * r. Only b and r are needed.
struct StartResidual : StepOf<StartState, 1> {
  using Loaded = Tuple<Scalar, 2>;

  std::size_t size;
  const Scalar *b, *ax, *left, *right;
  Scalar *r, *copy;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Scalar difference = ax ? b[i] - ax[i] : b[i];
    return {{left ? left[c.row(i)] * difference : difference, load_or(right, c.row(i), 1)}};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const Coefficients&, Sums& sums) const {
    r[i] = loaded.at[0];
    if (copy) copy[i] = loaded.at[1] * loaded.at[0];
    sums.at[0] += magnitude_squared(loaded.at[0]);
  }
  CUDAMANAGED_INLINE static KeepNorm conclusion() { return {}; }
  std::vector<Operand> operands() const {
    return {reading(b, size),     reading(ax, size), reading(left, size),
            reading(right, size), writing(r, size),  writing(copy, size)};
  }
};

/// A ForEach body that starts an inner solve, which runs only if the outer gate is open.
template <class State>
struct Restart : NoLoad {
  std::size_t size;
  State fresh;
  State* state;
  const Gate* outer;  ///< May be null.

  CUDAMANAGED_INLINE void store(std::size_t, int) const {
    *state = fresh;
    state->coefficients.stopped = outer && outer->coefficients.stopped;
  }
  std::vector<Operand> operands() const { return {scratch(state, 1), reading(outer, 1)}; }
};

/// A ForEach body that carries a state to the device in its own arguments.
struct PutState {
  std::size_t size;
  std::uint32_t* to;
  Tuple<std::uint32_t, Signal::max_words> words;

  CUDAMANAGED_INLINE std::uint32_t load(std::size_t i) const { return words.at[i]; }
  CUDAMANAGED_INLINE void store(std::size_t i, std::uint32_t word) const { to[i] = word; }
  std::vector<Operand> operands() const { return {writing(to, size)}; }
};

/// A ForEach body that carries many states between pinned memory and the device.
struct CopyStates : NoLoad {
  std::size_t size;
  const std::uint32_t* from;
  std::uint32_t* to;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const { memcpy(to + i, from + i, sizeof(*to)); }
  std::vector<Operand> operands() const { return {reading(from, size), writing(to, size)}; }
};

}  // namespace cudamanaged
