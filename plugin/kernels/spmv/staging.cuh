// Copies a run of a matrix's values to shared memory, 16 bytes at a time and through no register. The values are read
// once, and should not push x out of L2. From Hopper on, one instruction copies the whole run.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

/// For a warp or a block, all of whose threads make each call. `Meet` is their barrier.
template <class Value, class Meet>
class Staging {
 public:
  static constexpr int unit = 16 / sizeof(Value);
  /// The room that a run of so many values needs, in values.
  __host__ __device__ static constexpr int room_for(int count) { return (count + 2 * unit - 2) / unit * unit; }

  /// `room` is aligned to 16 bytes, and `barrier` is in shared memory too.
  __device__ Staging(Value* room, std::uint64_t* barrier, int member, int members)
      : room_(room), barrier_(shared_address(barrier)), member_(member), members_(members) {
    if constexpr (in_bulk) {
      if (member == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier_) : "memory");
      release();
    }
  }

  /// Returns where the first of the values will be.
  __device__ const Value* start(const Multiplicands<Value>& matrix, std::int32_t first, int count) {
    const Value* const from = matrix.values + first;
    const int lead = static_cast<int>(reinterpret_cast<std::uintptr_t>(from) % 16 / sizeof(Value));
    const int padded = (lead + count + unit - 1) / unit * unit;
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(from) % sizeof(Value) == 0;
    is_plain_ = count == 0 || lead > first || padded - lead > matrix.entries - first || !is_aligned;
    if (is_plain_) {  // Whole units would reach out of the array.
#pragma unroll 1
      for (int k = member_; k < count; k += members_) room_[lead + k] = from[k];
    } else if constexpr (in_bulk) {
      if (member_ == 0) copy_in_bulk(from - lead, padded * static_cast<int>(sizeof(Value)));
    } else {
      for (int k = member_ * unit; k < padded; k += members_ * unit) copy_unit(room_ + k, from - lead + k);
      __pipeline_commit();
    }
    return room_ + lead;
  }

  __device__ void wait() {
    if constexpr (in_bulk) {
      if (is_plain_) return Meet()();
      asm volatile(
          "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }"
          :
          : "r"(barrier_), "r"(phase_)
          : "memory");
      phase_ ^= 1U;
    } else {
      __pipeline_wait_prior(0);
      Meet()();
    }
  }

  /// Comes between the last read of one run and the start of the next.
  __device__ void release() const {
    if constexpr (in_bulk) {
      if (is_plain_) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    Meet()();
  }

 private:
#if __CUDA_ARCH__ >= 900
  static constexpr bool in_bulk = true;
#else
  static constexpr bool in_bulk = false;
#endif

  __device__ static unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  }

  __device__ static std::uint64_t evicted_first() {
    std::uint64_t policy = 0;
#if __CUDA_ARCH__ >= 800
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
#endif
    return policy;
  }

  __device__ static void copy_unit(Value* to, const Value* from) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(to)), "l"(from), "l"(evicted_first())
                 : "memory");
#else
    __pipeline_memcpy_async(to, from, 16);
#endif
  }

  __device__ void copy_in_bulk(const Value* from, int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier_), "r"(bytes) : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], %2, [%3], %4;"
        :
        : "r"(shared_address(room_)), "l"(from), "r"(bytes), "r"(barrier_), "l"(evicted_first())
        : "memory");
  }

  Value* room_;
  unsigned barrier_;
  int member_, members_;
  unsigned phase_ = 0;
  bool is_plain_ = true;  ///< The latest writes to shared memory were the threads' own.
};

struct WholeWarp {
  __device__ void operator()() const { __syncwarp(); }
};

struct WholeBlock {
  __device__ void operator()() const { __syncthreads(); }
};

}  // namespace cudamanaged
