// The GPU forms of the set-up's kernels.
#include "kernels/amg/aggregation_steps.hpp"
#include "kernels/amg/cycle_steps.hpp"
#include "kernels/amg/for_rows.cuh"
#include "kernels/core/for_each.cuh"

namespace cudamanaged {
namespace {

constexpr int inverting_threads = warp_threads * warp_threads;
constexpr int side = InvertCoarsest::max_rows / warp_threads;
static_assert(side * warp_threads == InvertCoarsest::max_rows);

/// The matrix stays in registers. The threads form a square, which tiles it `side` times each way.
__global__ void __launch_bounds__(inverting_threads) invert_coarsest(const InvertCoarsest kernel) {
  // Steps use the two copies in turn, so that one barrier a step is enough.
  __shared__ Scalar pivot_rows[2][side][warp_threads];
  __shared__ Scalar pivot_columns[2][side][warp_threads];
  const int n = kernel.matrix.pattern.rows;
  const int y = static_cast<int>(threadIdx.x) / warp_threads;
  const int x = static_cast<int>(threadIdx.x) % warp_threads;
  Scalar entries[side][side];
  const auto for_each_entry = [&](const auto& work) {
#pragma unroll
    for (int k = 0; k < side * side; ++k) work(k / side, k % side, entries[k / side][k % side]);
  };
  for_each_entry(
      [&](int i, int j, Scalar& entry) { entry = kernel.scaled_entry(i * warp_threads + y, j * warp_threads + x); });
#pragma unroll
  for (int tile = 0; tile < side; ++tile) {
    for (int p = 0; p < warp_threads && tile * warp_threads + p < n; ++p) {
      auto& pivot_row = pivot_rows[p % 2];
      auto& pivot_column = pivot_columns[p % 2];
#pragma unroll
      for (int k = 0; k < side; ++k) {
        if (y == p) pivot_row[k][x] = entries[tile][k];
        if (x == p) pivot_column[k][y] = entries[k][tile];
      }
      __syncthreads();
      const Scalar reciprocal = kernel.reciprocal_of(pivot_row[tile][p]);
      for_each_entry([&](int i, int j, Scalar& entry) {
        entry = InvertCoarsest::eliminated(entry, i == tile && y == p, j == tile && x == p, pivot_column[i][y],
                                           pivot_row[j][x], reciprocal);
      });
    }
  }
  for_each_entry([&](int i, int j, const Scalar& entry) {
    const int row = i * warp_threads + y;
    const int column = j * warp_threads + x;
    if (row < n && column < n) kernel.inverse[row * n + column] = entry;
  });
}

}  // namespace

int run_on_gpu(const InvertCoarsest& kernel, const Gpu& gpu) {
  return start_grid(invert_coarsest, kernel, gpu, 1, 0, inverting_threads);
}

template int run_on_gpu(const ForRows<WeighRows>&, const Gpu&);
template int run_on_gpu(const ForRows<MarkStrong>&, const Gpu&);
template int run_on_gpu(const ForRows<FormSmoother>&, const Gpu&);
template int run_on_gpu(const ForRows<ScaleEntries>&, const Gpu&);
template int run_on_gpu(const ForRows<SpreadKeys>&, const Gpu&);
template int run_on_gpu(const ForRows<JoinAggregates>&, const Gpu&);
template int run_on_gpu(const ForEach<TransposeValues>&, const Gpu&);
template int run_on_gpu(const ForEach<Correct>&, const Gpu&);
template int run_on_gpu(const ForEach<InterleaveMode>&, const Gpu&);
template int run_on_gpu(const ForEach<DealKeys>&, const Gpu&);
template int run_on_gpu(const ForEach<CountRoots>&, const Gpu&);
template int run_on_gpu(const ForEach<ListTentative>&, const Gpu&);
template int run_on_gpu(const ForEach<OrthonormaliseAggregates>&, const Gpu&);

}  // namespace cudamanaged
