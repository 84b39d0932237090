// A team takes a node's rows of C, and keeps their sums in shared memory. For each block of A in turn, its threads take
// the columns of that block's rows of B.
#include <algorithm>

#include "kernels/amg/block_multiplication.hpp"
#include "kernels/core/gpu_launch.cuh"

namespace cudamanaged {
namespace {

constexpr int team_threads = 128;

struct InTeams : MultiplyByBlocks {
  int team;      ///< Part of a warp, a warp, or the whole block.
  int capacity;  ///< In blocks. A longer row is made a stretch at a time.
};

/// What the threads need to know of one block of A.
struct Term {
  std::int32_t begin, length;  ///< Of its rows of B.
  std::int32_t turned;         ///< A bit for each of those whose sign is turned.
  BlockValues<Scalar>::Block left;
};

struct Team {
  __device__ explicit Team(int threads)
      : size(threads),
        lanes(min(threads, warp_threads)),
        member(static_cast<int>(threadIdx.x) & (threads - 1)),
        mask(whole_warp >> (warp_threads - lanes) << (threadIdx.x % warp_threads & ~(lanes - 1U))) {}

  __device__ void meet() const { size > warp_threads ? __syncthreads() : __syncwarp(mask); }
  __device__ Term from_lane(const Term& own, int lane) const {
    const auto get = [&](std::int32_t number) { return __shfl_sync(mask, number, lane, lanes); };
    return {get(own.begin),
            get(own.length),
            get(own.turned),
            {get(own.left.first), get(own.left.down), get(own.left.across)}};
  }

  int size, lanes, member;
  unsigned mask;
};

/// The sides of the blocks: A's are height by depth, and B's depth by width. With no width, the others are only bounds.
template <int Height, int Depth, int Width = 0>
struct Sides {
  static constexpr int most_height = Height, most_depth = Depth;

  __device__ explicit Sides(const MultiplyByBlocks& kernel)
      : height(Width > 0 ? Height : kernel.c.height),
        depth(Width > 0 ? Depth : kernel.b.height),
        width(Width > 0 ? Width : kernel.b.width) {}

  int height, depth, width;
};

/// Adds to the sums of a stretch of `length` blocks with these columns.
template <class Shape>
__device__ void add_term(const InTeams& kernel, const Team& team, const Term& term, const std::int32_t* columns,
                         int length, Scalar* sums) {
  const Shape sides(kernel);
  const int stride = term.length * sides.width;
  const std::int32_t first = term.begin * sides.depth * sides.width - kernel.b_range.first_value;
  const Scalar* const left = kernel.a.values + term.left.first;
  for (int k = team.member; k < stride; k += team.size) {
    const int block = static_cast<int>(static_cast<unsigned>(k) / sides.width);
    const std::int32_t column = kernel.b.nodes.column[term.begin + block];
    // The loads come first and under no condition, so that they overlap. Those beyond a block repeat its last.
    Scalar right[Shape::most_depth];
    Scalar factors[Shape::most_height][Shape::most_depth];
#pragma unroll
    for (int j = 0; j < Shape::most_depth; ++j) {
      const int inner_row = min(j, sides.depth - 1);
      right[j] = kernel.b_values[first + inner_row * stride + k];
#pragma unroll
      for (int row = 0; row < Shape::most_height; ++row)
        factors[row][j] = left[min(row, sides.height - 1) * term.left.down + inner_row * term.left.across];
    }
    const int found = DeviceRows::find(columns, 0, length, column);
    Scalar products[Shape::most_height] = {};
#pragma unroll
    for (int j = 0; j < Shape::most_depth; ++j) {
      const Scalar factor = j >= sides.depth ? 0 : (term.turned >> j & 1) != 0 ? -right[j] : right[j];
#pragma unroll
      for (int row = 0; row < Shape::most_height; ++row) products[row] += factors[row][j] * factor;
    }
    if (columns[found] != column) continue;
#pragma unroll
    for (int row = 0; row < Shape::most_height; ++row) {
      if (row < sides.height) sums[(row * length + found - block) * sides.width + k] += products[row];
    }
  }
}

template <class Shape>
__global__ void __launch_bounds__(team_threads) multiply_by_blocks(const InTeams kernel) {
  extern __shared__ __align__(16) unsigned char shared[];
  const BlockRows& c = kernel.c;
  const Team team(kernel.team);
  const int teams = team_threads / team.size;
  const int number = static_cast<int>(threadIdx.x) / team.size;
  const std::int32_t node = kernel.c_range.first + static_cast<std::int32_t>(blockIdx.x) * teams + number;
  const std::ptrdiff_t room = std::ptrdiff_t{kernel.capacity} * c.height * c.width;
  Scalar* const sums = reinterpret_cast<Scalar*>(shared) + number * room;
  std::int32_t* const columns = reinterpret_cast<std::int32_t*>(reinterpret_cast<Scalar*>(shared) + teams * room) +
                                std::ptrdiff_t{number} * kernel.capacity;
  await_previous_kernel();
  if (node >= kernel.c_range.end) return;
  const std::int32_t first = kernel.first_block_from(node, kernel.b_range.first);
  const std::int32_t last = kernel.first_block_from(node, kernel.b_range.end);
  if (first == last && kernel.adds()) return;

  for (std::int32_t begin = c.nodes.row_start[node], end = c.nodes.row_start[node + 1]; begin < end;
       begin += kernel.capacity) {
    const int length = min(end - begin, kernel.capacity);
    for (int k = team.member; k < length; k += team.size) columns[k] = c.nodes.column[begin + k];
    for (int k = team.member; k < length * c.height * c.width; k += team.size) sums[k] = 0;
    team.meet();
    for (std::int32_t batch = first; batch < last; batch += team.lanes) {
      Term own{};
      if (const std::int32_t k = batch + team.member % team.lanes; k < last) {
        const std::int32_t inner = kernel.a.rows.nodes.column[k];
        const std::int32_t* const start = kernel.b.nodes.row_start + inner;
        own = {start[0], start[1] - start[0], 0, kernel.a.block_at(node, k)};
        for (int j = 0; kernel.signs && j < kernel.b.height; ++j)
          own.turned |= kernel.signs[inner * kernel.b.height + j] < 0 ? 1 << j : 0;
      }
      for (int lane = 0; lane < min(team.lanes, last - batch); ++lane) {
        add_term<Shape>(kernel, team, team.from_lane(own, lane), columns, length, sums);
        team.meet();
      }
    }
    for (int k = team.member; k < length * c.width; k += team.size)
      kernel.finish(node, begin + k / c.width, k % c.width, sums + k, length * c.width);
    team.meet();
  }
}

template <class Shape>
int start(const InTeams& kernel, const Gpu& gpu, unsigned blocks, std::size_t shared_bytes) {
  return start_early<multiply_by_blocks<Shape>>(kernel, gpu, blocks, shared_bytes, team_threads);
}

}  // namespace

int run_on_gpu(const MultiplyByBlocks& kernel, const Gpu& gpu) {
  constexpr int most_shared_bytes = 48 << 10;
  const BlockRows& b = kernel.b;
  const BlockRows& c = kernel.c;
  const std::int64_t b_columns = std::int64_t{b.nodes.entries} * b.width / b.nodes.rows;
  const int team = b_columns <= 8 ? 8 : b_columns <= 20 ? 16 : b_columns <= 48 ? warp_threads : team_threads;
  const int teams = team_threads / team;
  const int bytes_a_block = teams * static_cast<int>(sizeof(Scalar) * c.height * c.width + sizeof(std::int32_t));
  const int rows = kernel.c_range.end - kernel.c_range.first;
  const int fitting = most_shared_bytes / bytes_a_block;
  // Less room lets more teams run at once, which matters only if there are many.
  const int mean = std::min(c.nodes.entries / c.nodes.rows, fitting);
  const int capacity = rows < 4 * teams * gpu.multiprocessors ? fitting : std::min(mean + mean / 2 + 4, fitting);
  const InTeams in_teams{kernel, team, capacity};
  const unsigned blocks = blocks_for(rows, teams);
  const std::size_t bytes = static_cast<std::size_t>(capacity) * bytes_a_block;
  const auto has = [&](int height, int depth, int width) {
    return c.height == height && b.height == depth && b.width == width;
  };
  constexpr int most = BlockShape::most_side;
  if (has(3, 3, 6)) return start<Sides<3, 3, 6>>(in_teams, gpu, blocks, bytes);  // These three are of 3-D elasticity.
  if (has(6, 3, 6)) return start<Sides<6, 3, 6>>(in_teams, gpu, blocks, bytes);
  if (has(6, 6, 6)) return start<Sides<6, 6, 6>>(in_teams, gpu, blocks, bytes);
  if (std::max(c.height, b.height) <= 3) return start<Sides<3, 3>>(in_teams, gpu, blocks, bytes);
  return start<Sides<most, most>>(in_teams, gpu, blocks, bytes);
}

}  // namespace cudamanaged
