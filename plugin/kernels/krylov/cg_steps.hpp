// Conjugate gradients in three steps. `diagonal` is the preconditioner where it is one, and otherwise null.
#pragma once

#include "kernels/krylov/krylov.hpp"

namespace cudamanaged::cg {

enum class Norm { none, preconditioned, unpreconditioned, natural };

struct Scalars : KrylovCoefficients {
  bool first = true;
  Scalar alpha = 0;
  Scalar beta = 0;
  Scalar owed = 0;  ///< The solution still lacks this multiple of p.
};

struct CgState : KrylovState<Scalars> {
  Norm norm = Norm::none;
  Scalar rz = 0;
  Scalar previous_rz = 0;
  Scalar curvature = 0;
};

/// x += owed p; p = diagonal z + beta p. Moves 6 words a row.
struct Direction : StepOf<CgState, 0> {
  struct Loaded {
    Scalar z, p, x;
  };

  std::size_t size;
  const Scalar *z, *diagonal;
  Scalar *p, *x;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    return {load_or(diagonal, c.row(i), 1) * z[i], c.first ? Scalar(0) : p[i],
            is_zero(c.owed) ? Scalar(0) : (x ? x : c.solution)[c.row(i)]};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& old, const Coefficients& c, Sums&) const {
    if (!is_zero(c.owed)) (x ? x : c.solution)[c.row(i)] = old.x + c.owed * old.p;
    p[i] = c.first ? old.z : old.z + c.beta * old.p;
  }
  std::vector<Operand> operands() const {
    return {reading(z, size), reading(diagonal, size), writing(p, size), writing(x, size)};
  }
};

/// Concludes Curvature: counts the iteration, and sets the length of its step.
struct ChooseAlpha {
  CUDAMANAGED_INLINE void operator()(CgState& s, const Scalar* sums) const {
    Scalars& c = s.coefficients;
    c.owed = 0;
    if (!is_finite(s.rz)) return s.stop(Halt::bad_dot);
    ++s.progress.iterations;
    if (is_zero(s.rz)) return s.stop(Halt::zero_beta);
    constexpr bool is_real = sizeof(Scalar) == sizeof(Real);
    if (is_real && !c.first && real_part(s.rz * s.previous_rz) < 0) return s.stop(Halt::indefinite_preconditioner);
    if (!is_finite(sums[0])) return s.stop(Halt::bad_dot);
    const bool turned = !c.first && (real_part(sums[0]) < 0) != (real_part(s.curvature) < 0);
    if (is_zero(sums[0]) || turned) return s.stop(Halt::indefinite_matrix);
    s.curvature = sums[0];
    c.owed = c.alpha = s.rz / sums[0];
    c.first = false;
  }
};

/// y = A p, and its product with p. Moves the matrix and 2 words a row.
struct Curvature : StepOf<CgState, 1> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* y;
  const Scalar* p;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients&) const { return p[i]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Scalar product, Loaded direction, const Coefficients&,
                                Sums& sums) const {
    y[i] = product;
    sums.at[0] += direction * conjugate(product);
  }
  CUDAMANAGED_INLINE static ChooseAlpha conclusion() { return {}; }
  std::vector<Operand> operands() const { return {writing(y, size), reading(p, size)}; }
};

/// r -= alpha w, where Residual cannot do that because a preconditioner must run between the two. Moves 3 words a row.
struct Descend : StepOf<CgState, 0> {
  using Loaded = Scalar;

  std::size_t size;
  Scalar* r;
  const Scalar* w;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const { return r[i] - c.alpha * w[i]; }
  CUDAMANAGED_INLINE void store(std::size_t i, Loaded value, const Coefficients&, Sums&) const { r[i] = value; }
  std::vector<Operand> operands() const { return {writing(r, size), reading(w, size)}; }
};

/// Concludes Residual: sets the weight of the old direction, and records the norm.
struct ChooseBeta {
  CUDAMANAGED_INLINE void operator()(CgState& s, const Scalar* sums) const {
    s.previous_rz = s.rz;
    s.rz = sums[0];
    s.coefficients.beta = s.rz / s.previous_rz;
    const Real norm = s.norm == Norm::none ? 0 : std::sqrt(magnitude(sums[s.norm == Norm::natural ? 0 : 1]));
    is_finite(norm) ? s.record_norm(norm) : s.stop(s.norm == Norm::natural ? Halt::bad_dot : Halt::bad_norm);
  }
};

/// r -= alpha w, if there is a w; then the product of r with z = diagonal r, or with a given z, and a norm.
/// Moves 4 words a row.
struct Residual : StepOf<CgState, 2> {
  static constexpr bool backward = true;
  struct Loaded {
    Scalar r, z;
  };

  std::size_t size;
  Scalar* r;
  const Scalar *w, *diagonal, *z;
  bool norm_of_z;

  CUDAMANAGED_INLINE Loaded load(std::size_t i, const Coefficients& c) const {
    const Scalar updated = w ? r[i] - c.alpha * w[i] : r[i];
    return {updated, z ? z[i] : load_or(diagonal, c.row(i), 1) * updated};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& now, const Coefficients&, Sums& sums) const {
    if (w) r[i] = now.r;
    sums.at[0] += now.z * conjugate(now.r);
    sums.at[1] += magnitude_squared(norm_of_z ? now.z : now.r);
  }
  CUDAMANAGED_INLINE static ChooseBeta conclusion() { return {}; }
  std::vector<Operand> operands() const {
    return {w ? writing(r, size) : reading(r, size), reading(w, size), reading(diagonal, size), reading(z, size)};
  }
};

}  // namespace cudamanaged::cg
