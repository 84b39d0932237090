// A team takes a node. Each of its threads takes columns, and loads their entries of x once for all the node's rows.
#include "kernels/amg/node_product.hpp"
#include "kernels/core/step.cuh"

namespace cudamanaged {
namespace {

constexpr int least_team = 8;
static_assert(least_team >= BlockShape::most_side);

template <class Value>
struct NodeTeams : NodeProduct<Value> {
  int team_bits;              ///< A team is part of a warp, a warp, or the whole block.
  unsigned inverse_of_width;  ///< 2^32 over the blocks' width, rounded up. Zero for a width of 1.
};

/// The blocks have at most `height` rows, and a thread has `depth` columns on their way.
template <int height, int depth, bool is_transposed, class Value>
__device__ void add_columns(const NodeTeams<Value>& kernel, std::int32_t node, int member, Scalar (&sums)[height]) {
  const BlockRows& rows = kernel.matrix.rows;
  const int team = 1 << kernel.team_bits;
  const std::int32_t begin = __ldg(rows.nodes.row_start + node);
  const int length = (__ldg(rows.nodes.row_start + node + 1) - begin) * rows.width;
  const Value* const own_values = kernel.matrix.values + std::ptrdiff_t{begin} * rows.height * rows.width;
  for (int first = member; first < length; first += depth * team) {
    Value values[depth][height];
    std::int32_t columns[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      const int k = min(first + d * team, length - 1);
      const int block = rows.width == 1 ? k : static_cast<int>(__umulhi(k, kernel.inverse_of_width));
      const int within = k - block * rows.width;
      columns[d] = __ldg(rows.nodes.column + begin + block) * rows.width + within;
      const Value* from = own_values + k;
      if constexpr (is_transposed) {
        const auto place = kernel.matrix.block_at(node, begin + block);
        from = kernel.matrix.values + place.first + within * place.across;
      }
#pragma unroll
      for (int i = 0; i < height; ++i) {
        const int row = min(i, rows.height - 1);  // Loads under no condition overlap.
        values[d][i] = __ldg(is_transposed ? from + row : from + row * length);
      }
    }
    Scalar x[depth];
#pragma unroll
    for (int d = 0; d < depth; ++d) x[d] = kernel.x[columns[d]];
#pragma unroll
    for (int d = 0; d < depth; ++d) {
      const Scalar factor = first + d * team < length ? x[d] : 0;
#pragma unroll
      for (int i = 0; i < height; ++i) sums[i] += values[d][i] * factor;
    }
  }
}

template <class Value, int height, bool is_transposed>
__global__ void __launch_bounds__(block_threads, 4) multiply_nodes(const NodeTeams<Value> kernel) {
  constexpr int depth = (sizeof(Value) > sizeof(float) ? 9 : 18) / height;
  constexpr int warps = block_threads / warp_threads;
  __shared__ Scalar by_warp[warps][height];
  const BlockRows& rows = kernel.matrix.rows;
  const int team = 1 << kernel.team_bits;
  const int member = static_cast<int>(threadIdx.x) & (team - 1);
  const std::size_t node = (std::size_t{blockIdx.x} * block_threads + threadIdx.x) >> kernel.team_bits;
  const bool has_node = node < static_cast<std::size_t>(rows.nodes.rows);
  run_step(kernel, [&](const auto& coefficients, auto& no_sums) {
    const bool has_row = has_node && member < rows.height;
    const std::size_t row = node * rows.height + member;
    const Scalar loaded = has_row ? kernel.step.load(row, coefficients) : 0;
    Scalar sums[height] = {};
    if (has_node) add_columns<height, depth, is_transposed>(kernel, static_cast<std::int32_t>(node), member, sums);
    Scalar total = 0;
#pragma unroll
    for (int i = 0; i < height; ++i) {
      Scalar sum = sums[i];
#pragma unroll
      for (int distance = 1; distance < warp_threads; distance *= 2) {
        if (distance < least_team || distance < team) sum += __shfl_xor_sync(whole_warp, sum, distance);
      }
      if (member % warp_threads == i) total = sum;
    }
    if (team > warp_threads) {
      if (member % warp_threads < height) by_warp[member / warp_threads][member % warp_threads] = total;
      __syncthreads();
      for (int warp = 1; has_row && warp < warps; ++warp) total += by_warp[warp][member];
    }
    if (has_row) kernel.step.store(row, total, loaded, coefficients, no_sums);
  });
}

}  // namespace

template <class Value>
int run_on_gpu(const NodeProduct<Value>& kernel, const Gpu& gpu) {
  const BlockRows& rows = kernel.matrix.rows;
  const std::int64_t length = std::int64_t{rows.nodes.entries} * rows.width / rows.nodes.rows;
  const bool has_few_long_rows = rows.nodes.rows < 8 * gpu.multiprocessors && length > 128;
  const int team_bits = has_few_long_rows ? 8 : length <= 48 ? 3 : length <= 96 ? 4 : 5;
  const NodeTeams<Value> teams{kernel, team_bits, rows.width == 1 ? 0 : ~0U / rows.width + 1};
  const unsigned blocks = blocks_for(rows.nodes.rows, block_threads >> team_bits);
  constexpr int most = BlockShape::most_side;
  if (kernel.matrix.block_index) return start_early<multiply_nodes<Value, most, true>>(teams, gpu, blocks);
  if (rows.height > 3) return start_early<multiply_nodes<Value, most, false>>(teams, gpu, blocks);
  return start_early<multiply_nodes<Value, 3, false>>(teams, gpu, blocks);
}

#if defined(PETSC_USE_REAL_DOUBLE)
template int run_on_gpu(const NodeProduct<float>&, const Gpu&);
#endif
template int run_on_gpu(const NodeProduct<Scalar>&, const Gpu&);

}  // namespace cudamanaged
