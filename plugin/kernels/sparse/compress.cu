#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>
#include <cuda/std/bit>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/compress.hpp"

namespace cudamanaged {
namespace {

constexpr std::uint32_t width = Compress::word_columns;
constexpr int words_per_warp = 8;

__device__ std::size_t thread_number() { return std::size_t{blockIdx.x} * block_threads + threadIdx.x; }

/// Neighbours in a row are neighbours in memory, so a warp loads each word.
__global__ void __launch_bounds__(block_threads) mark_along_rows(const Compress job) {
  const std::size_t first = thread_number() / warp_threads * words_per_warp;
  if (first >= job.words()) return;
  const unsigned lane = threadIdx.x % warp_threads;
  std::uint32_t row = static_cast<std::uint32_t>(first) / job.words_per_row();
  std::uint32_t word = static_cast<std::uint32_t>(first) % job.words_per_row();
  Scalar loaded[words_per_warp];
#pragma unroll
  for (Scalar& value : loaded) {
    const std::uint32_t j = word * width + lane;
    value = row < job.rows && j < job.columns ? job.at(row, j) : Scalar(0);
    if (++word == job.words_per_row()) word = 0, ++row;
  }
  std::uint32_t mine = 0;
#pragma unroll
  for (unsigned k = 0; k < words_per_warp; ++k) {
    const std::uint32_t marks = __ballot_sync(whole_warp, job.keeps(loaded[k]));
    if (k == lane) mine = marks;
  }
  if (lane < words_per_warp && first + lane < job.words()) job.marks[first + lane] = mine;
}

/// Neighbours in a column are neighbours in memory, so a thread loads each word.
__global__ void __launch_bounds__(block_threads) mark_along_columns(const Compress job) {
  if (thread_number() >= job.words()) return;
  const std::uint32_t row = static_cast<std::uint32_t>(thread_number()) % job.rows;
  const std::uint32_t word = static_cast<std::uint32_t>(thread_number()) / job.rows;
  constexpr std::uint32_t batch = 8;
  std::uint32_t marks = 0;
  for (std::uint32_t bit = 0; bit < width; bit += batch) {
    Scalar loaded[batch];
#pragma unroll
    for (std::uint32_t k = 0; k < batch; ++k) {
      const std::uint32_t j = word * width + bit + k;
      loaded[k] = j < job.columns ? job.at(row, j) : Scalar(0);
    }
#pragma unroll
    for (std::uint32_t k = 0; k < batch; ++k) marks |= (job.keeps(loaded[k]) ? 1U : 0U) << (bit + k);
  }
  job.marks[std::size_t{row} * job.words_per_row() + word] = marks;
}

struct CountMarks {
  __host__ __device__ Index operator()(std::uint32_t marks) const { return cuda::std::popcount(marks); }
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
  const std::uint32_t marks = mine < words ? job.marks[mine] : 0;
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
    if (entry >= count) continue;
    for (int k = 0; k < skipped; ++k) left &= left - 1;
    const std::uint32_t j = its_word * width + __ffs(static_cast<int>(left)) - 1;
    job.column[first + entry] = static_cast<Index>(j);
    job.values[first + entry] = job.at(its_row, j);
  }
}

}  // namespace

int run_on_gpu(const Compress& kernel, const Gpu& gpu) {
  const std::size_t words = kernel.words();
  int status = cudaSuccess;
  if (words > 0 && kernel.column_stride == 1) {
    constexpr std::size_t words_per_block = std::size_t{block_threads} / warp_threads * words_per_warp;
    status = start_grid(mark_along_rows, kernel, gpu, blocks_for(words, words_per_block));
  } else if (words > 0) {
    status = start_grid(mark_along_columns, kernel, gpu, blocks_for(words, block_threads));
  }
  if (status != cudaSuccess) return status;
  std::size_t bytes = kernel.workspace_bytes();
  status = cub::DeviceScan::ExclusiveScan(
      kernel.workspace, bytes, thrust::make_transform_iterator(kernel.marks, CountMarks()), kernel.marks_before,
      AddUpToLimit(), Index{0}, static_cast<int>(words + 1), gpu.stream);
  return status != cudaSuccess ? status : start_grid(fetch_marked, kernel, gpu, blocks_for(words + 1, block_threads));
}

}  // namespace cudamanaged
