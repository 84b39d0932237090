#pragma once

#include "kernels/core/step.cuh"
#include "kernels/spmv/columns_product.hpp"

namespace cudamanaged {

template <class Step>
struct ColumnsLaunch : ColumnsProduct<Step> {
  int team_bits;  ///< The base-2 logarithm of the lanes that share a row.
};

/// A lane's share of a row. It keeps the first entries in registers for all the columns, and reads any more again.
class HeldRow {
 public:
  static constexpr int held = 8;

  __device__ HeldRow(const RowsForColumns& a, std::uint32_t row, bool exists, std::uint32_t member, int team_bits)
      : a_(a),
        row_(row),
        member_(member),
        team_bits_(team_bits),
        begin_(exists ? a.pattern.begin(row) : 0),
        end_(exists ? a.pattern.end(row) : 0) {
#pragma unroll
    for (int k = 0; k < held; ++k) {
      const bool is_there = place(k) < end_;
      values_[k] = is_there ? a.values[place(k)] : Scalar(0);
      columns_[k] = is_there ? a.column_of(row, number(k), place(k)) : -1;
    }
  }

  __device__ Tuple<Scalar, held> gather(const Scalar* x, std::uint32_t origin) const {
    Tuple<Scalar, held> factors;
#pragma unroll
    for (int k = 0; k < held; ++k) factors.at[k] = columns_[k] >= 0 ? x[origin + columns_[k]] : Scalar(0);
    return factors;
  }

  /// The team's first lane gets the row's product. The whole warp must call it.
  __device__ Scalar times(const Tuple<Scalar, held>& factors, const Scalar* x, std::uint32_t origin) const {
    Scalar sum(0);
#pragma unroll
    for (int k = 0; k < held; ++k) sum += values_[k] * factors.at[k];
#pragma unroll 1
    for (int k = held; place(k) < end_; ++k)
      sum += a_.values[place(k)] * x[origin + a_.column_of(row_, number(k), place(k))];
    for (int distance = 1 << team_bits_ >> 1; distance > 0; distance /= 2)
      sum += cub::ShuffleDown<warp_threads>(sum, distance, warp_threads - 1, whole_warp);
    return sum;
  }

 private:
  __device__ std::uint32_t number(int k) const { return member_ + (k << team_bits_); }
  __device__ std::uint32_t place(int k) const { return begin_ + number(k) * a_.pattern.block; }

  const RowsForColumns& a_;
  std::uint32_t row_, member_;
  int team_bits_;
  std::uint32_t begin_, end_;
  Scalar values_[held];
  std::int32_t columns_[held];
};

/// The sums of every column, from each warp's to the conclusions.
template <class Step>
struct ColumnSums {
  static constexpr int warps = block_threads / warp_threads;
  static constexpr int slots = Columns::most * Step::width;
  static constexpr unsigned most_blocks = 20 * warp_threads;
  static_assert(sizeof(Scalar) * slots * most_blocks <= Mailbox::max_blocks * Mailbox::max_partial_bytes);
  using WarpReduce = cub::WarpReduce<Scalar>;

  __device__ void clear() {
    for (int k = static_cast<int>(threadIdx.x % warp_threads); k < slots; k += warp_threads) mine()[k] = Scalar(0);
    __syncwarp();
  }

  __device__ void add(int column, const typename Step::Sums& sums) {
#pragma unroll
    for (int k = 0; k < Step::width; ++k) {
      const Scalar sum = in_warp(sums.at[k]);
      if (threadIdx.x % warp_threads == 0) mine()[column * Step::width + k] += sum;
    }
  }

  /// The last block to get here concludes each of the `active` columns.
  __device__ void conclude(const Steered<Step>& kernel, unsigned active) {
    __syncthreads();
    if (threadIdx.x < kernel.columns.count * Step::width) {
      Scalar sum(0);
      for (const auto& each : by_warp.Alias()) sum += each[threadIdx.x];
      kernel.partial_sums[threadIdx.x * gridDim.x + blockIdx.x] = sum;
      __threadfence();
    }
    __syncthreads();
    if (__syncthreads_or(threadIdx.x == 0 && arrives_last(kernel.signal.arrivals, gridDim.x)) == 0) return;
    __threadfence();
    Scalar* const totals = by_warp.Alias()[0];
    for (unsigned slot = threadIdx.x / warp_threads; slot < kernel.columns.count * Step::width; slot += warps) {
      const Scalar total = in_warp(share_of(kernel.partial_sums + std::size_t{slot} * gridDim.x));
      if (threadIdx.x % warp_threads == 0) totals[slot] = total;
    }
    __syncthreads();
    if (threadIdx.x < Columns::most && (active >> threadIdx.x & 1U) != 0)
      kernel.step.conclusion()(kernel.state[threadIdx.x], totals + std::size_t{threadIdx.x} * Step::width);
  }

  /// A lane's part of the sum over the blocks, with all its loads issued together.
  __device__ static Scalar share_of(const Scalar* by_block) {
    Scalar terms[most_blocks / warp_threads];
#pragma unroll
    for (unsigned k = 0; k < most_blocks / warp_threads; ++k) {
      const unsigned block = k * warp_threads + threadIdx.x % warp_threads;
      terms[k] = block < gridDim.x ? by_block[block] : Scalar(0);
    }
    Scalar sum(0);
#pragma unroll
    for (const Scalar term : terms) sum += term;
    return sum;
  }

  __device__ Scalar* mine() { return by_warp.Alias()[threadIdx.x / warp_threads]; }
  __device__ Scalar in_warp(Scalar value) {
    const Scalar sum = WarpReduce(scratch[threadIdx.x / warp_threads]).Sum(value);
    __syncwarp();
    return sum;
  }

  typename WarpReduce::TempStorage scratch[warps];
  cub::Uninitialized<Scalar[warps][slots > 0 ? slots : 1]> by_warp;
};

inline constexpr int columns_blocks = sizeof(Scalar) > sizeof(double) ? 2 : 4;

template <class Step>
__device__ void multiply_row(const ColumnsLaunch<Step>& kernel, std::uint32_t thread, unsigned active,
                             ColumnSums<Step>& all_sums) {
  const Step& step = kernel.step;
  const std::uint32_t row = thread >> kernel.team_bits;
  const std::uint32_t member = thread - (row << kernel.team_bits);
  const bool leads = row < step.size && member == 0;
  const HeldRow entries(kernel.matrix, row, row < step.size, member, kernel.team_bits);
  const auto coefficients = [&](int column) -> const typename Step::Coefficients& {
    if constexpr (std::is_empty_v<typename Step::Coefficients>) {
      return kernel.given;
    } else {
      return kernel.state[column].coefficients;
    }
  };
  // A column's sums are gathered while the next column's factors are on their way.
  typename Step::Sums sums{};
  int summed = __ffs(static_cast<int>(active)) - 1;
  for (; active != 0; active &= active - 1) {
    const int column = __ffs(static_cast<int>(active)) - 1;
    const std::uint32_t origin = column * static_cast<std::uint32_t>(kernel.columns.x_stride);
    const std::uint32_t i = column * static_cast<std::uint32_t>(kernel.columns.y_stride) + row;
    const Tuple<Scalar, HeldRow::held> factors = entries.gather(kernel.columns.x, origin);
    const auto loaded = leads ? step.load(i, coefficients(column)) : typename Step::Loaded{};
    if (summed != column) all_sums.add(summed, sums);
    summed = column;
    sums = {};
    const Scalar product = entries.times(factors, kernel.columns.x, origin);
    if (leads) step.store(i, product, loaded, coefficients(column), sums);
  }
  all_sums.add(summed, sums);
}

template <class Step>
__global__ void __launch_bounds__(block_threads, columns_blocks) multiply_columns(const ColumnsLaunch<Step> kernel) {
  __shared__ ColumnSums<Step> sums;
  await_previous_kernel();
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const unsigned active = __ballot_sync(
      whole_warp, lane < kernel.columns.count && !(kernel.state && kernel.step.skips(kernel.state[lane].coefficients)));
  if (active == 0) return;
  sums.clear();
  const std::size_t threads = kernel.step.size << kernel.team_bits;
  for (std::size_t first = std::size_t{blockIdx.x} * block_threads; first < threads; first += gridDim.x * block_threads)
    multiply_row(kernel, static_cast<std::uint32_t>(first + threadIdx.x), active, sums);
  if constexpr (Step::width > 0) sums.conclude(kernel, active);
}

template <class Step>
int run_on_gpu(const ColumnsProduct<Step>& kernel, const Gpu& gpu) {
  const std::size_t rows = kernel.step.size;
  int team_bits = 0;
  while (1 << team_bits < warp_threads && (rows * HeldRow::held << team_bits) < kernel.matrix.pattern.values())
    ++team_bits;
  unsigned blocks = blocks_for_step<Step>(blocks_for(rows << team_bits, block_threads), columns_blocks, gpu);
  if constexpr (Step::width > 0) blocks = std::min(blocks, ColumnSums<Step>::most_blocks);
  return start_early<multiply_columns<Step>>(ColumnsLaunch<Step>{kernel, team_bits}, gpu, blocks);
}

}  // namespace cudamanaged
