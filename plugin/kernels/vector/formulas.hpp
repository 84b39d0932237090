// What Map computes. Each follows PETSc's CPU code in its treatment of zero, NaN and complex numbers.
#pragma once

#include "kernels/core/scalar.hpp"

namespace cudamanaged::formula {

template <int Inputs, int Flops>
struct Takes {
  static constexpr int arity = Inputs;
  static constexpr int flops = Flops;
};

struct Constant : Takes<0, 0> {
  Scalar value;
  CUDAMANAGED_INLINE Scalar operator()() const { return value; }
};

struct Identity : Takes<1, 0> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return x; }
};

struct Scale : Takes<1, 1> {
  Scalar a;
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return a * x; }
};

struct Shift : Takes<1, 1> {
  Scalar a;
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return x + a; }
};

struct Reciprocal : Takes<1, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return is_zero(x) ? Scalar(0) : Scalar(1) / x; }
};

struct Abs : Takes<1, 0> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return magnitude(x); }
};

struct SqrtAbs : Takes<1, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return std::sqrt(magnitude(x)); }
};

struct Exp : Takes<1, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return math::exp(x); }
};

struct Log : Takes<1, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return math::log(x); }
};

struct Conjugate : Takes<1, 0> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return conjugate(x); }
};

struct Axpy : Takes<2, 2> {
  Scalar a;
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const { return a * x + y; }
};

struct Axpby : Takes<2, 3> {
  Scalar a, b;
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const { return a * x + b * y; }
};

struct Axpbypcz : Takes<3, 5> {
  Scalar a, b, c;
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y, Scalar z) const { return a * x + b * y + c * z; }
};

struct Multiply : Takes<2, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const { return x * y; }
};

struct Divide : Takes<2, 1> {
  Scalar zero_by_zero;
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const {
    if (is_zero(y)) return is_zero(x) ? zero_by_zero : Scalar(0);
    return x / y;
  }
};

struct OneForZero : Takes<1, 0> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x) const { return is_zero(x) ? Scalar(1) : x; }
};

/// -x where y is negative.
struct FollowSign : Takes<2, 0> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const { return real_part(y) < 0 ? -x : x; }
};

struct Max : Takes<2, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const {
    return real_part(x) < real_part(y) ? real_part(y) : real_part(x);
  }
};

struct Min : Takes<2, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const {
    return real_part(x) < real_part(y) ? real_part(x) : real_part(y);
  }
};

struct MaxAbs : Takes<2, 1> {
  CUDAMANAGED_INLINE Scalar operator()(Scalar x, Scalar y) const { return Max{}(magnitude(x), magnitude(y)); }
};

}  // namespace cudamanaged::formula
