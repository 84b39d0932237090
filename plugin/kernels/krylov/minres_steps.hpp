// MINRES in three steps, or four if the preconditioner is no `diagonal`.
#pragma once

#include "kernels/krylov/krylov.hpp"

namespace cudamanaged::minres {

struct Scalars : KrylovCoefficients {
  Real beta = 0, previous_beta = 0, alpha = 0;
  // The direction that the solution still lacks is w = of_v v + of_w w + of_older_w older_w, and the step along it is
  // tau.
  bool is_owed = false;
  Real of_v = 0, of_w = 0, of_older_w = 0, tau = 0;
};

/// The reflection that takes (a, b) to (length, 0).
struct Reflection {
  CUDAMANAGED_INLINE static Reflection of(Real a, Real b) {
    const Real length = std::hypot(a, b);
    return length > 0 ? Reflection{a / length, b / length, length} : Reflection{1, 0, 0};
  }

  Real cosine = -1, sine = 0, length = 0;
};

/// Estimates the norms of the solution and of the matrix, by reflecting the triangle R from the right into a lower
/// one, and solving with that (Choi, Paige and Saunders, SIAM J. Sci. Comput. 33, 2011).
struct NormEstimates {
  /// The last three rows of the lower triangle, and their right-hand sides. Only the oldest is final.
  struct Row {
    Real far = 0, near = 0, diagonal = 0, side = 0;
  };

  /// Takes the new column of R, and what is known of the next. Returns the solution's last entry.
  CUDAMANAGED_INLINE Real add_column(Index number, Real above, Real diagonal, Real side, Real next_far) {
    oldest = older;
    older = newest;
    newest = {0, 0, diagonal, side};
    if (number > 2) {
      const Real near = older.near;
      older.near = across.cosine * near + across.sine * above;
      above = across.sine * near - across.cosine * above;
      newest.far = across.sine * diagonal;
      newest.diagonal = -across.cosine * diagonal;
    }
    if (number > 1) {
      const Reflection adjacent = Reflection::of(older.diagonal, above);
      older.diagonal = adjacent.length;
      newest.near = adjacent.sine * newest.diagonal;
      newest.diagonal *= -adjacent.cosine;
    }
    const Real final_entry = number > 2 ? solve(oldest, before_settled, settled) : 0;
    before_settled = settled;
    settled = final_entry;
    const Real unsettled = number > 1 ? solve(older, before_settled, settled) : 0;
    settled_norm = std::hypot(settled_norm, settled);
    without_last = std::hypot(settled_norm, unsettled);
    across = Reflection::of(older.diagonal, next_far);
    older.diagonal = across.length;
    of_matrix = std::fmax(of_matrix, std::fmax(older.diagonal, std::fabs(newest.diagonal)));
    return newest.diagonal != 0 ? solve(newest, settled, unsettled) : 0;
  }
  CUDAMANAGED_INLINE static Real solve(const Row& row, Real far, Real near) {
    return (row.side - row.far * far - row.near * near) / row.diagonal;
  }

  Row oldest, older, newest;
  Reflection across;
  Real settled = 0, before_settled = 0, settled_norm = 0;
  Real without_last = 0;  ///< The solution's norm, but for its last entry.
  Real of_matrix = 0;
};

struct MinresState : KrylovState<Scalars> {
  bool wants_norm = true;
  bool has_started = false;
  bool is_stuck = false;  ///< The triangle is singular, or the solution too long, so that it no longer changes.
  Real longest_solution = 0, epsilon = 0;
  Real first_beta = 0, residual = 0, reported = 0;
  Reflection left = {};
  Real next_above = 0, next_far = 0;  ///< The next column of R, as far as the reflections so far decide it.
  NormEstimates norms = {};
};

/// Gives the solution what it is owed, and then, if there is a z, sets v = diagonal z / beta. Moves 10 words a row.
struct Advance : StepOf<MinresState, 0> {
  struct Loaded {
    Scalar v, w, new_w, x;
  };

  std::size_t size;
  const Scalar *z, *diagonal;
  Scalar *v, *w, *older_w, *x;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    Loaded loaded{z ? load_or(diagonal, c.row(i), 1) * z[i] * (1 / c.beta) : Scalar(0), 0, 0, 0};
    if (!c.is_owed) return loaded;
    loaded.w = c.of_w != 0 || c.of_older_w != 0 ? w[i] : Scalar(0);  // At first they hold nothing.
    loaded.new_w = c.of_v * v[i] + c.of_w * loaded.w + (c.of_older_w != 0 ? c.of_older_w * older_w[i] : Scalar(0));
    loaded.x = (x ? x : c.solution)[c.row(i)] + c.tau * loaded.new_w;
    return loaded;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const Coefficients& c, Sums&) const {
    if (z) v[i] = loaded.v;
    if (!c.is_owed) return;
    older_w[i] = loaded.w;
    w[i] = loaded.new_w;
    (x ? x : c.solution)[c.row(i)] = loaded.x;
  }
  std::vector<Operand> operands() const {
    return {reading(z, size), reading(diagonal, size), writing(v, size),
            writing(w, size), writing(older_w, size),  writing(x, size)};
  }
};

/// Concludes Lanczos.
struct KeepAlpha {
  CUDAMANAGED_INLINE void operator()(MinresState& s, const Scalar* sums) const {
    s.coefficients.is_owed = false;
    s.coefficients.alpha = real_part(sums[0]);
  }
};

/// y = A v - (beta / previous beta) older_r, and its product with v. Moves the matrix and 3 words a row.
struct Lanczos : StepOf<MinresState, 1> {
  using Loaded = Tuple<Scalar, 2>;

  std::size_t size;
  Scalar* y;
  const Scalar *v, *older_r;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    return {{v[i], c.previous_beta != 0 ? (c.beta / c.previous_beta) * older_r[i] : Scalar(0)}};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, const Loaded& loaded, const Coefficients&,
                                Sums& sums) const {
    const Scalar value = y[i] = product - loaded.at[1];
    sums.at[0] += value * conjugate(loaded.at[0]);
  }
  CUDAMANAGED_INLINE static KeepAlpha conclusion() { return {}; }
  std::vector<Operand> operands() const { return {writing(y, size), reading(v, size), reading(older_r, size)}; }
};

/// Concludes Measure: reflects the new column of the tridiagonal matrix, and chooses the step.
struct ChooseStep {
  CUDAMANAGED_INLINE void operator()(MinresState& s, const Scalar* sums) const {
    Scalars& c = s.coefficients;
    const Real square = real_part(sums[0]);
    const bool is_first = !s.has_started;
    s.has_started = true;
    if (!is_first) ++s.progress.iterations;
    if (!is_finite(square)) return s.stop(Halt::bad_dot);
    if (square < 0) return s.stop(Halt::indefinite_preconditioner);
    const Real column_norm = std::sqrt(c.previous_beta * c.previous_beta + c.alpha * c.alpha + square);
    c.previous_beta = c.beta;
    c.beta = std::sqrt(square);
    if (is_first) {
      s.first_beta = s.residual = s.reported = c.beta;
      return s.record_norm(s.wants_norm ? s.reported : 0);
    }

    const Real far = s.next_far;
    const Real above = s.left.cosine * s.next_above + s.left.sine * c.alpha;
    const Real unreflected = s.left.sine * s.next_above - s.left.cosine * c.alpha;
    s.next_far = s.left.sine * c.beta;
    s.next_above = -s.left.cosine * c.beta;
    s.left = Reflection::of(unreflected, c.beta);
    c.tau = s.left.cosine * s.residual;
    s.residual *= s.left.sine;
    c.of_v = 1 / s.left.length;
    c.of_w = -above / s.left.length;
    c.of_older_w = -far / s.left.length;

    NormEstimates& norms = s.norms;
    const Real last = norms.add_column(s.progress.iterations, above, s.left.length, c.tau, s.next_far);
    norms.of_matrix = std::fmax(norms.of_matrix, column_norm);
    const bool sticks = norms.newest.diagonal == 0 || !(norms.without_last < s.longest_solution);
    const Real solution_norm = sticks ? norms.without_last : std::hypot(norms.without_last, last);
    const bool is_too_long = !sticks && solution_norm > s.longest_solution;
    s.is_stuck = s.is_stuck || sticks;
    c.is_owed = !s.is_stuck && !is_too_long;
    if (c.is_owed) s.reported = s.residual;
    s.record_norm(s.wants_norm ? s.reported : 0);
    if (is_too_long) return s.stop(Halt::long_step);
    if (norms.of_matrix * solution_norm * s.epsilon >= s.first_beta) s.stop(Halt::eigenvector);
  }
};

/// older_r = r; r = y - (alpha / beta) r. Moves 4 words a row.
struct Orthogonalise : StepOf<MinresState, 0> {
  using Loaded = Tuple<Scalar, 2>;

  std::size_t size;
  const Scalar* y;
  Scalar *r, *older_r;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Scalar old = r[i];
    return {{y ? y[i] - (c.alpha / c.beta) * old : old, old}};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const Coefficients&, Sums&) const {
    r[i] = loaded.at[0];
    older_r[i] = loaded.at[1];
  }
  std::vector<Operand> operands() const {
    return {reading(y, size), y ? writing(r, size) : reading(r, size), writing(older_r, size)};
  }
};

/// That step, if it has a y; then the product of r with z = diagonal r, or with a given z. Moves 5 words a row.
struct Measure : StepOf<MinresState, 1> {
  static constexpr bool backward = true;
  struct Loaded {
    Orthogonalise::Loaded residuals;
    Scalar z;
  };

  std::size_t size;
  Orthogonalise first;
  const Scalar *diagonal, *z;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Orthogonalise::Loaded residuals = first.load(i, c);
    return {residuals, z ? z[i] : load_or(diagonal, c.row(i), 1) * residuals.at[0]};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const Coefficients& c, Sums& sums) const {
    Orthogonalise::Sums none{};
    if (first.y) first.store(i, loaded.residuals, c, none);
    sums.at[0] += loaded.z * conjugate(loaded.residuals.at[0]);
  }
  CUDAMANAGED_INLINE static ChooseStep conclusion() { return {}; }
  std::vector<Operand> operands() const {
    return joined(first.operands(), {reading(diagonal, size), reading(z, size)});
  }
};

}  // namespace cudamanaged::minres
