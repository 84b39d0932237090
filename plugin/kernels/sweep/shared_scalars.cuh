// Scalars that one thread writes while others are looking.
#include "kernels/core/gpu_launch.cuh"

namespace cudamanaged {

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

__device__ inline unsigned leading_bits(double x) { return __double2hiint(x); }
__device__ inline unsigned leading_bits(float x) { return __float_as_uint(x); }
__device__ inline void set_leading_bits(double& x, unsigned bits) {
  x = __hiloint2double(static_cast<int>(bits), __double2loint(x));
}
__device__ inline void set_leading_bits(float& x, unsigned bits) { x = __uint_as_float(bits); }

/// The leading bits of the NaN that stands for a result to come.
inline constexpr unsigned pending_flag = ~0U;

__device__ inline Scalar pending() {
  Scalar value(0);
  for (int k = 0; k < scalar_parts; ++k) set_leading_bits(part_of(value, k), pending_flag);
  return value;
}

/// Each part of a complex number is stored by itself, so either may still be pending.
__device__ inline unsigned flag_of(Scalar value) {
  return max(leading_bits(part_of(value, 0)), leading_bits(part_of(value, scalar_parts - 1)));
}

__device__ inline bool is_pending(Scalar value) { return flag_of(value) == pending_flag; }

/// Turns that NaN into another, since the user's data may hold it.
__device__ inline Scalar never_pending(Scalar value) {
  for (int k = 0; k < scalar_parts; ++k)
    set_leading_bits(part_of(value, k), min(leading_bits(part_of(value, k)), pending_flag - 1));
  return value;
}

}  // namespace cudamanaged
