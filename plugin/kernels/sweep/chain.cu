#include "kernels/core/gpu_launch.cuh"
#include "kernels/sweep/chain.hpp"

namespace cudamanaged {

/// A thread takes each row. A block's rows go by the ticket that it draws, so it waits only for blocks that have
/// started.
template <class Rule>
__global__ void __launch_bounds__(block_threads) follow_chain(const Chain<Rule> kernel) {
  const Rule& rule = kernel.rule;
  __shared__ ChainWord ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(kernel.words + rule.size, 1) - unknown_word;
  __syncthreads();
  const std::size_t step = ticket * block_threads + threadIdx.x;
  bool done = step >= rule.size;
  const std::int32_t row = rule.row_at(done ? 0 : step);
  const ChainInputs inputs = rule.inputs(row);
  volatile ChainWord* const words = kernel.words;
  typename Rule::Tally tally;
  // Lanes depend on each other, so none may wait in a loop of its own: before Volta, the others would never run.
  for (std::int32_t k = 0; !__all_sync(whole_warp, done);) {
    if (done) continue;
    for (; k < inputs.size(); ++k) {
      const std::int32_t input = inputs[k];
      const ChainWord word = words[input];
      if (word == unknown_word) break;
      rule.take(tally, row, input, word);
    }
    done = k == inputs.size();
    if (done) words[row] = rule.result(tally);
  }
}

template <class Rule>
int run_on_gpu(const Chain<Rule>& kernel, const Gpu& gpu) {
  return start_grid(follow_chain<Rule>, kernel, gpu, blocks_for(kernel.rule.size, block_threads));
}

template int run_on_gpu(const Chain<Depth>&, const Gpu&);
template int run_on_gpu(const Chain<Colour>&, const Gpu&);

}  // namespace cudamanaged
