// Dense to CSR, for an array that is stored by columns.
#include <thrust/iterator/transform_iterator.h>

#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/bit>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/compress.hpp"

namespace cudamanaged {
namespace {

constexpr std::uint32_t width = Compress::word_columns;
/// The values of a word that its thread has room for.
constexpr int kept_at_most = sizeof(Scalar) <= sizeof(double) ? 12 : 8;

__device__ std::size_t thread_number() { return std::size_t{blockIdx.x} * block_threads + threadIdx.x; }

/// Neighbours in a column are neighbours in memory, so a thread loads each word.
__global__ void __launch_bounds__(block_threads, 6) mark_and_set_aside(const Compress job) {
  using Scan = cub::BlockScan<int, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage scratch;
  __shared__ cub::Uninitialized<Scalar[kept_at_most][block_threads]> kept;
  __shared__ unsigned long long block_start;
  const bool has_word = thread_number() < job.words();
  const std::uint32_t row = static_cast<std::uint32_t>(thread_number()) % job.rows;
  const std::uint32_t word = static_cast<std::uint32_t>(thread_number()) / job.rows;
  constexpr std::uint32_t batch = 8;
  std::uint32_t marks = 0;
  int count = 0;
  for (std::uint32_t bit = 0; bit < width; bit += batch) {
    Scalar loaded[batch];
#pragma unroll
    for (std::uint32_t k = 0; k < batch; ++k) {
      const std::uint32_t j = word * width + bit + k;
      loaded[k] = has_word && j < job.columns ? job.at(row, j) : Scalar(0);
    }
#pragma unroll
    for (std::uint32_t k = 0; k < batch; ++k) {
      if (!job.keeps(loaded[k])) continue;
      if (count < kept_at_most) kept.Alias()[count][threadIdx.x] = loaded[k];
      marks |= 1U << (bit + k);
      ++count;
    }
  }

  const int wanted = count <= kept_at_most ? count : 0;
  int before = 0;
  int total = 0;
  Scan(scratch).ExclusiveSum(wanted, before, total);
  if (threadIdx.x == 0) block_start = atomicAdd(reinterpret_cast<unsigned long long*>(job.marked + job.words()), total);
  __syncthreads();
  const unsigned long long start = block_start + before;
  const bool fits = wanted == count && start + count <= static_cast<unsigned long long>(job.capacity);
  for (int k = 0; fits && k < count; ++k) job.aside[start + k] = kept.Alias()[k][threadIdx.x];
  if (has_word)
    job.marked[std::size_t{row} * job.words_per_row() + word] = {marks, fits ? static_cast<std::int32_t>(start) : -1};
}

struct CountMarks {
  __host__ __device__ Index operator()(Compress::Word word) const { return cuda::std::popcount(word.marks); }
};

struct AddUpToLimit {
  __host__ __device__ Index operator()(Index a, Index b) const {
    return a < Compress::most_entries - b ? a + b : Compress::most_entries;
  }
};

/// A warp shares out the entries of 32 words evenly, so that its stores are adjacent.
__global__ void __launch_bounds__(block_threads) fetch_marked(const Compress job) {
  const std::size_t mine = thread_number();
  const unsigned lane = threadIdx.x % warp_threads;
  const std::size_t words = job.words();
  const auto [marks, aside] = mine < words ? job.marked[mine] : Compress::Word{};
  const Index before = job.marks_before[mine < words ? mine : words];
  const std::uint32_t row = static_cast<std::uint32_t>(mine) / job.words_per_row();
  const std::uint32_t word = static_cast<std::uint32_t>(mine) % job.words_per_row();
  if (mine <= words && word == 0) job.row_start[row] = before;

  const std::int64_t first = __shfl_sync(whole_warp, before, 0);
  const int offset = static_cast<int>(before - first);
  const std::int64_t wanted = __shfl_sync(whole_warp, offset + __popc(marks), warp_threads - 1);
  const std::int64_t count = wanted < job.capacity - first ? wanted : job.capacity - first;
  for (int done = 0; done < count; done += warp_threads) {
    const int entry = done + static_cast<int>(lane);
    int owner = 0;  // The last lane whose entries start no later than this one.
    for (int step = warp_threads / 2; step > 0; step /= 2) {
      if (__shfl_sync(whole_warp, offset, owner + step) <= entry) owner += step;
    }
    std::uint32_t left = __shfl_sync(whole_warp, marks, owner);
    const std::uint32_t its_row = __shfl_sync(whole_warp, row, owner);
    const std::uint32_t its_word = __shfl_sync(whole_warp, word, owner);
    const int skipped = entry - __shfl_sync(whole_warp, offset, owner);
    const std::int32_t its_aside = __shfl_sync(whole_warp, aside, owner);
    if (entry >= count) continue;
    for (int k = 0; k < skipped; ++k) left &= left - 1;
    const std::uint32_t j = its_word * width + __ffs(static_cast<int>(left)) - 1;
    job.column[first + entry] = static_cast<Index>(j);
    job.values[first + entry] = its_aside >= 0 ? job.aside[its_aside + skipped] : job.at(its_row, j);
  }
}

}  // namespace

int compress_by_columns(const Compress& job, const Gpu& gpu) {
  const std::size_t words = job.words();
  // The word after the last counts what has been set aside.
  int status = cudaMemsetAsync(job.marked + words, 0, sizeof(Compress::Word), gpu.stream);
  if (status == cudaSuccess && words > 0)
    status = start_grid(mark_and_set_aside, job, gpu, blocks_for(words, block_threads));
  if (status != cudaSuccess) return status;
  std::size_t bytes = job.workspace_bytes();
  status = cub::DeviceScan::ExclusiveScan(job.workspace, bytes,
                                          thrust::make_transform_iterator(job.marked, CountMarks()), job.marks_before,
                                          AddUpToLimit(), Index{0}, static_cast<int>(words + 1), gpu.stream);
  return status != cudaSuccess ? status : start_grid(fetch_marked, job, gpu, blocks_for(words + 1, block_threads));
}

}  // namespace cudamanaged
