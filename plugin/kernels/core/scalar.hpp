// PETSc's scalar and index types in a form that kernels can use. Only its configuration macros are needed.
#pragma once

#include <petscconf.h>

#include <cmath>
#include <cstddef>
#include <cstdint>

#if defined(PETSC_USE_COMPLEX)
#include <cuda/std/complex>
#endif

#if defined(__CUDACC__)
#define CUDAMANAGED_INLINE __host__ __device__ __forceinline__
#else
#define CUDAMANAGED_INLINE inline
#endif

#if defined(__CUDA_ARCH__)
#define CUDAMANAGED_UNROLL _Pragma("unroll")
#else
#define CUDAMANAGED_UNROLL
#endif

namespace cudamanaged {

#if defined(PETSC_USE_REAL_DOUBLE)
using Real = double;
#elif defined(PETSC_USE_REAL_SINGLE)
using Real = float;
#else
#error "cudamanaged needs a PETSc in single or double precision"
#endif

#if defined(PETSC_USE_64BIT_INDICES)
using Index = std::int64_t;
#else
using Index = int;
#endif

#if defined(PETSC_USE_COMPLEX)
using Scalar = cuda::std::complex<Real>;
inline constexpr int scalar_parts = 2;
namespace math = cuda::std;
CUDAMANAGED_INLINE Real real_part(Scalar x) { return x.real(); }
CUDAMANAGED_INLINE Scalar conjugate(Scalar x) { return math::conj(x); }
CUDAMANAGED_INLINE Real magnitude_squared(Scalar x) { return x.real() * x.real() + x.imag() * x.imag(); }
#else
using Scalar = Real;
inline constexpr int scalar_parts = 1;
namespace math = std;
CUDAMANAGED_INLINE Real real_part(Scalar x) { return x; }
CUDAMANAGED_INLINE Scalar conjugate(Scalar x) { return x; }
CUDAMANAGED_INLINE Real magnitude_squared(Scalar x) { return x * x; }
#endif

CUDAMANAGED_INLINE Real magnitude(Scalar x) { return math::abs(x); }
CUDAMANAGED_INLINE bool is_zero(Scalar x) { return x == Scalar(0); }

/// An array that can be returned, and used in device code.
template <class T, int N>
struct Tuple {
  T at[N > 0 ? N : 1];
};

}  // namespace cudamanaged
