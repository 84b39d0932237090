// Scalars that one thread writes while others are looking.
#include "kernels/core/gpu_launch.cuh"

namespace cudamanaged {

inline constexpr int scalar_parts = sizeof(Scalar) / sizeof(Real);

__device__ inline Real& part_of(Scalar& scalar, int k) { return reinterpret_cast<Real*>(&scalar)[k]; }

/// A load that no register or stale cache line can serve.
__device__ inline Scalar load_fresh(const Scalar* from) {
  Scalar value;
  for (int k = 0; k < scalar_parts; ++k) part_of(value, k) = reinterpret_cast<const volatile Real*>(from)[k];
  return value;
}

__device__ inline void store_at_once(Scalar* to, Scalar value) {
  for (int k = 0; k < scalar_parts; ++k) reinterpret_cast<volatile Real*>(to)[k] = part_of(value, k);
}

__device__ inline int leading_bits(double x) { return __double2hiint(x); }
__device__ inline int leading_bits(float x) { return __float_as_int(x); }
__device__ inline void set_leading_bits(double& x, int bits) { x = __hiloint2double(bits, __double2loint(x)); }
__device__ inline void set_leading_bits(float& x, int bits) { x = __int_as_float(bits); }

/// The NaN that stands for a result to come. Each part of a complex number is stored by itself, and so is its own flag.
__device__ inline Scalar pending() {
  Scalar value(0);
  for (int k = 0; k < scalar_parts; ++k) set_leading_bits(part_of(value, k), -1);
  return value;
}

__device__ inline bool is_pending(Scalar value) {
  return leading_bits(part_of(value, 0)) == -1 || leading_bits(part_of(value, scalar_parts - 1)) == -1;
}

/// Turns that NaN into another, since the user's data may hold it.
__device__ inline Scalar never_pending(Scalar value) {
  for (int k = 0; k < scalar_parts; ++k) {
    const int bits = leading_bits(part_of(value, k));
    set_leading_bits(part_of(value, k), static_cast<int>(min(static_cast<unsigned>(bits), ~1U)));
  }
  return value;
}

}  // namespace cudamanaged
