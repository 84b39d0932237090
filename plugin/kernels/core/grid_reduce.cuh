// Reduces a few values over a whole grid, in an order that depends only on the grid's shape.
// A Rule has a Value type, a width, identity() and combine(a, b).
#pragma once

#include <cub/warp/warp_reduce.cuh>

#include "kernels/core/gpu_launch.cuh"

namespace cudamanaged {

template <class Rule>
using RuleValues = Tuple<typename Rule::Value, Rule::width>;

template <class Rule>
struct CombineByRule {
  using Value = typename Rule::Value;
  __device__ Value operator()(const Value& a, const Value& b) const { return Rule::combine(a, b); }
};

template <class Rule>
__device__ RuleValues<Rule> identities() {
  RuleValues<Rule> values;
#pragma unroll
  for (auto& value : values.at) value = Rule::identity();
  return values;
}

/// Adds `Items` terms to each value, with all their loads issued before the first is used.
template <int Items, class Rule, class Term>
__device__ void accumulate(RuleValues<Rule>& values, int count, Term term) {
  typename Rule::Value terms[Items][Rule::width];
#pragma unroll
  for (int item = 0; item < Items; ++item) {
#pragma unroll
    for (int k = 0; k < Rule::width; ++k) terms[item][k] = k < count ? term(item, k) : Rule::identity();
  }
#pragma unroll
  for (int item = 0; item < Items; ++item) {
#pragma unroll
    for (int k = 0; k < Rule::width; ++k) values.at[k] = Rule::combine(values.at[k], terms[item][k]);
  }
}

/// Thread k returns the block's k-th value.
template <class Rule>
__device__ typename Rule::Value reduce_block(const RuleValues<Rule>& mine, int count) {
  using Value = typename Rule::Value;
  using WarpReduce = cub::WarpReduce<Value>;
  constexpr int most_warps = block_threads / warp_threads;
  __shared__ typename WarpReduce::TempStorage scratch[most_warps];
  __shared__ cub::Uninitialized<Value[most_warps][Rule::width]> storage;
  auto& by_warp = storage.Alias();

  const unsigned warp = threadIdx.x / warp_threads;
#pragma unroll
  for (int k = 0; k < Rule::width; ++k) {
    if (k >= count) break;
    const Value value = WarpReduce(scratch[warp]).Reduce(mine.at[k], CombineByRule<Rule>());
    if (threadIdx.x % warp_threads == 0) by_warp[warp][k] = value;
    __syncwarp();
  }
  __syncthreads();
  Value total = Rule::identity();
  if (static_cast<int>(threadIdx.x) < count) {
    for (unsigned w = 0; w < blockDim.x / warp_threads; ++w) total = Rule::combine(total, by_warp[w][threadIdx.x]);
  }
  return total;
}

/// Thread k has the block's k-th value, and leaves it at k * gridDim.x + blockIdx.x. True in the last block to do so.
template <class Value>
__device__ bool posts_last(const Value& value, int count, Value* partial_results, unsigned* arrivals) {
  if (static_cast<int>(threadIdx.x) < count) {
    partial_results[threadIdx.x * gridDim.x + blockIdx.x] = value;
    __threadfence();
  }
  // With one value, the thread that has it is the one that counts the block in.
  if (count > 1) __syncthreads();
  if (__syncthreads_or(threadIdx.x == 0 && arrives_last(arrivals, gridDim.x)) == 0) return false;
  __threadfence();
  return true;
}

/// True in one block, the last to finish, whose thread k then has the k-th total.
template <class Rule>
__device__ bool reduce_grid(const RuleValues<Rule>& mine, int count, typename Rule::Value* partial_results,
                            unsigned* arrivals, typename Rule::Value& total) {
  total = reduce_block<Rule>(mine, count);
  if (gridDim.x == 1) return true;
  if (!posts_last(total, count, partial_results, arrivals)) return false;

  constexpr int items = Rule::width <= 2 ? 4 : 1;
  RuleValues<Rule> values = identities<Rule>();
  for (unsigned first = threadIdx.x; first < gridDim.x; first += items * blockDim.x) {
    accumulate<items, Rule>(values, count, [&](unsigned item, int k) {
      const unsigned block = first + item * blockDim.x;
      return block < gridDim.x ? partial_results[k * gridDim.x + block] : Rule::identity();
    });
  }
  total = reduce_block<Rule>(values, count);
  return true;
}

}  // namespace cudamanaged
