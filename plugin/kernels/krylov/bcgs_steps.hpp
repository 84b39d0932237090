// BiCGStab in five steps. A diagonal preconditioner is applied in passing: on the `left` to a product, or on the
// `right` to the `scaled` copy that the next product takes. Those arrays are otherwise null.
#pragma once

#include "kernels/krylov/krylov.hpp"

namespace cudamanaged::bcgs {

struct Scalars : KrylovCoefficients {
  bool first = true;
  Scalar alpha = 0;
  Scalar beta = 0;
  Scalar omega = 0;
};

struct BcgsState : KrylovState<Scalars> {
  bool wants_norm = true;
  bool exact = false;
  bool solved = false;  ///< An iteration has left no residual at all.
  Scalar rho = 0;
};

/// p = r + beta (p - omega v) or, for the half step, r -= alpha v. Moves 4 words a row, or 3; 2 more on the right.
struct Update : StepOf<BcgsState, 0> {
  using Loaded = Tuple<Scalar, 2>;

  std::size_t size;
  bool half_step;
  const Scalar *r, *v, *right;
  Scalar *out, *scaled;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Scalar value = half_step ? r[i] - c.alpha * v[i] : c.first ? r[i] : r[i] + c.beta * (out[i] - c.omega * v[i]);
    return {{value, load_or(right, c.row(i), 1)}};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const Coefficients&, Sums&) const {
    out[i] = loaded.at[0];
    if (scaled) scaled[i] = loaded.at[1] * loaded.at[0];
  }
  std::vector<Operand> operands() const {
    return {reading(r, size), reading(v, size), reading(right, size), writing(out, size), writing(scaled, size)};
  }
};

/// Concludes Project: sets alpha, or omega.
struct ChooseLength {
  bool for_omega;

  CUDAMANAGED_INLINE void operator()(BcgsState& s, const Scalar* sums) const {
    if (for_omega) {
      s.exact = is_zero(sums[1]);
      if (s.exact && !is_zero(sums[2])) return s.stop(Halt::breakdown);
      s.coefficients.omega = s.exact ? Scalar(0) : conjugate(sums[0]) / sums[1];
    } else if (s.solved) {  // The test wants more iterations, as -ksp_min_it does.
      ++s.progress.iterations;
      s.stop(Halt::exact);
    } else if (!is_finite(sums[0]) || is_zero(sums[0])) {
      s.stop(is_zero(sums[0]) ? Halt::breakdown : Halt::bad_dot);
    } else {
      s.coefficients.alpha = s.rho / sums[0];
    }
  }
};

/// y = left A x, and the products of y and `other`: the shadow residual for alpha, then s for omega.
/// Moves the matrix and 4 words a row, or 3.
struct Project : StepOf<BcgsState, 3> {
  using Loaded = Tuple<Scalar, 2>;

  std::size_t size;
  Scalar* y;
  bool for_omega;
  const Scalar *other, *left;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    return {{other[i], load_or(left, c.row(i), 1)}};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, const Loaded& loaded, const Coefficients&,
                                Sums& sums) const {
    const Scalar value = y[i] = loaded.at[1] * product;
    sums.at[0] += value * conjugate(loaded.at[0]);
    sums.at[1] += magnitude_squared(value);
    sums.at[2] += magnitude_squared(loaded.at[0]);
  }
  CUDAMANAGED_INLINE ChooseLength conclusion() const { return {for_omega}; }
  std::vector<Operand> operands() const { return {writing(y, size), reading(other, size), reading(left, size)}; }
};

/// Concludes Finish: counts the iteration, records the norm, and sets beta.
struct ChooseBeta {
  CUDAMANAGED_INLINE void operator()(BcgsState& s, const Scalar* sums) const {
    Scalars& c = s.coefficients;
    const Real norm = s.wants_norm ? std::sqrt(real_part(sums[0])) : 0;
    if (!is_finite(norm)) return s.stop(Halt::bad_norm);
    ++s.progress.iterations;
    if (s.exact) return s.stop(Halt::exact);
    s.record_norm(norm);
    s.solved = is_zero(sums[0]);
    if (is_zero(s.rho)) return s.stop(Halt::zero_rho);
    c.beta = sums[1] / s.rho * (c.alpha / c.omega);
    c.first = false;
    s.rho = sums[1];
  }
};

/// x += alpha p + omega s, where both are preconditioned if that is on the right; r -= omega t; its norm and its
/// product with the shadow residual. On the left `s` is null, being r. Moves 7 words a row; 1 more on the right.
struct Finish : StepOf<BcgsState, 2> {
  static constexpr bool backward = true;
  struct Loaded {
    Scalar x, r, shadow;
  };

  std::size_t size;
  const Scalar *p, *s, *t, *shadow;
  Scalar *r, *x;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Scalar half = r[i];
    return {(x ? x : c.solution)[c.row(i)] + c.alpha * p[i] + c.omega * load_or(s, i, half), half - c.omega * t[i],
            shadow[i]};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& now, const Coefficients& c, Sums& sums) const {
    (x ? x : c.solution)[c.row(i)] = now.x;
    r[i] = now.r;
    sums.at[0] += magnitude_squared(now.r);
    sums.at[1] += now.r * conjugate(now.shadow);
  }
  CUDAMANAGED_INLINE static ChooseBeta conclusion() { return {}; }
  std::vector<Operand> operands() const {
    return {reading(p, size),      reading(s, size), reading(t, size),
            reading(shadow, size), writing(r, size), writing(x, size)};
  }
};

}  // namespace cudamanaged::bcgs
