#include "kernels/spmv/block_product.hpp"
#include "kernels/spmv/spmv.cuh"

namespace cudamanaged {
namespace {

/// A team of Size * Across lanes takes a row of blocks. It loads `Across` columns of a block at once, which are
/// neighbours in memory, and has `Depth` blocks on their way.
template <int Size, int Across, int Depth>
struct Teams {
  static constexpr int lanes = Size * Across;
  static constexpr int a_warp = warp_threads / lanes;
  static constexpr int a_block = a_warp * (block_threads / warp_threads);
  static constexpr int turns = Size / Across;

  /// A team that takes one column at a time comes back for the rest of a line, so that must stay in the cache.
  __device__ static Scalar load(const Scalar* value) { return Across == 1 ? *value : stream_in(value); }

  __device__ static Scalar share(const BlockProduct& kernel, std::int32_t begin, std::int32_t end, int member) {
    const Scalar* const x = kernel.x + member / Size;
    Scalar sum(0);
    for (std::int32_t first = begin; first < end; first += Depth) {
      const Scalar* const from = kernel.values + std::size_t{Size} * Size * first + member;
      std::int32_t columns[Depth];
      Scalar values[Depth][turns];
#pragma unroll
      for (int k = 0; k < Depth; ++k)
        columns[k] = first + k < end ? __ldg(kernel.pattern.blocks.column + first + k) : 0;
#pragma unroll
      for (int k = 0; k < Depth * turns; ++k)
        values[k / turns][k % turns] = first + k / turns < end ? load(from + k * std::ptrdiff_t{lanes}) : Scalar(0);
#pragma unroll
      for (int k = 0; k < Depth * turns; ++k) {
        const Scalar factor = first + k / turns < end ? x[columns[k / turns] * Size + k % turns * Across] : Scalar(0);
        sum += values[k / turns][k % turns] * factor;
      }
    }
    return sum;
  }

  /// The first `Size` lanes of each team get the sums of their rows.
  __device__ static Scalar total(Scalar sum, int member) {
#pragma unroll
    for (int distance = 1; distance < Across; distance *= 2) {
      const Scalar more = cub::ShuffleDown<warp_threads>(sum, distance * Size, warp_threads - 1, whole_warp);
      if (member + distance * Size < lanes) sum += more;
    }
    return sum;
  }
};

template <class Team, int Size>
__global__ void __launch_bounds__(block_threads, 4) multiply_blocks(const BlockProduct kernel) {
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const int member = lane % Team::lanes;
  const std::uint32_t row = blockIdx.x * Team::a_block + threadIdx.x / warp_threads * Team::a_warp + lane / Team::lanes;
  const bool has_row =
      lane < Team::a_warp * Team::lanes && row < static_cast<std::uint32_t>(kernel.pattern.blocks.rows);
  await_previous_kernel();
  if (kernel.gate && kernel.gate->coefficients.stopped) return;
  const std::int32_t begin = has_row ? __ldg(kernel.pattern.blocks.row_start + row) : 0;
  const std::int32_t end = has_row ? __ldg(kernel.pattern.blocks.row_start + row + 1) : 0;
  const bool stores = has_row && member < Size;
  const Scalar base = stores ? kernel.result.load(row * Size + member, {}) : Scalar(0);
  const Scalar sum = Team::total(Team::share(kernel, begin, end, member), member);
  if (stores) kernel.result.y[row * Size + member] = base + kernel.result.sign * sum;
  signal_when_grid_ends(kernel.signal);
}

/// A thread takes each single row. A block's column is long enough for neighbours to share their loads.
__global__ void __launch_bounds__(block_threads) multiply_large_blocks(const BlockProduct kernel) {
  await_previous_kernel();
  if (kernel.gate && kernel.gate->coefficients.stopped) return;
  const ValueRows& pattern = kernel.pattern;
  const std::uint32_t row = blockIdx.x * block_threads + threadIdx.x;
  if (row < static_cast<std::uint32_t>(pattern.rows())) {
    const std::int32_t* const start = pattern.blocks.row_start + row / pattern.block;
    const Scalar* value = kernel.values + pattern.begin(row);
    Scalar sum(0);
    for (std::int32_t k = start[0]; k < start[1]; ++k) {
      const Scalar* const x = kernel.x + std::ptrdiff_t{pattern.blocks.column[k]} * pattern.block;
#pragma unroll 4
      for (std::int32_t j = 0; j < pattern.block; ++j, value += pattern.block) sum += *value * x[j];
    }
    kernel.result.y[row] = kernel.result.load(row, {}) + kernel.result.sign * sum;
  }
  signal_when_grid_ends(kernel.signal);
}

template <int Size, int Across, int Depth>
int start(const BlockProduct& kernel, const Gpu& gpu) {
  using Team = Teams<Size, Across, Depth>;
  return start_early<multiply_blocks<Team, Size>>(kernel, gpu, blocks_for(kernel.pattern.blocks.rows, Team::a_block));
}

}  // namespace

int run_on_gpu(const BlockProduct& kernel, const Gpu& gpu) {
  // A short row would leave a wide team with too few loads on their way. The shapes were measured on an H200.
  const DeviceRows& blocks = kernel.pattern.blocks;
  const bool is_short = blocks.entries < std::int64_t{16} * blocks.rows;
  switch (kernel.pattern.block) {
    case 2: return is_short ? start<2, 2, 4>(kernel, gpu) : start<2, 2, 8>(kernel, gpu);
    case 3: return is_short ? start<3, 1, 7>(kernel, gpu) : start<3, 3, 4>(kernel, gpu);
    case 4: return is_short ? start<4, 1, 2>(kernel, gpu) : start<4, 4, 4>(kernel, gpu);
    case 5: return is_short ? start<5, 1, 1>(kernel, gpu) : start<5, 5, 4>(kernel, gpu);
    case 6: return start<6, 2, 4>(kernel, gpu);
    case 7: return start<7, 1, 1>(kernel, gpu);
    case 8: return start<8, 2, 2>(kernel, gpu);
    default: return start_early<multiply_large_blocks>(kernel, gpu, blocks_for(kernel.pattern.rows(), block_threads));
  }
}

}  // namespace cudamanaged
