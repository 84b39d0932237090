// The hierarchy's V-cycle. With a smoother of degree d, a level multiplies 2 d times by its matrix, and once by each
// transfer.
#include "kernels/amg/hierarchy.hpp"
#include "kernels/amg/smoother.hpp"

namespace cudamanaged {

void Hierarchy::cycle(Gate* gate, bool transposed, const Scalar* b, Scalar* x) const {
  const Level& finest = levels_.front();
  const Real* const scales = finest.scales.data();
  launch(device_->queue, Pass<Rescale>{{{{}, finest.size(), finest.b.data(), b, scales, !transposed}, {}, gate}});
  const Scalar* const result = cycle_from(0, gate, transposed, x);
  if (result != x)
    launch(device_->queue, Pass<Rescale>{{{{}, finest.size(), x, result, scales, transposed}, {}, gate}});
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
const Scalar* Hierarchy::cycle_from(std::size_t depth, Gate* gate, bool transposed, Scalar* last) const {
  const Level& level = levels_[depth];
  const std::size_t size = level.size();
  const Scalar* const b = level.b.data();
  Scalar* x = level.x.data();
  Scalar* spare = level.spare.data();
  if (level.inverse.size() > 0) {
    launch_for_rows(device_->queue, SolveCoarsest{size, level.inverse.data(), b, x, transposed});
    return x;
  }
  const CycleMatrix& matrix = transposed ? level.transposed.value().matrix : level.matrix;
  const int degree = settings_.degree_for(matrix.rows().entries);
  const auto weight = [&](int step) { return smoothing_weight(level.largest_eigenvalue, step, degree); };
  const auto smooth = [&](int step, Scalar* final_result) {
    Scalar* const next = final_result ? final_result : spare;
    matrix.multiply(gate, x,
                    {{},
                     size,
                     next,
                     -weight(step),
                     x,
                     1,
                     b,
                     weight(step),
                     final_result ? level.scales.data() : nullptr,
                     transposed});
    spare = std::exchange(x, next);
  };

  // The first step from zero gives a multiple of b, so the second can do both.
  if (degree == 1) {
    launch(device_->queue, Pass<Rescale>{{{{}, size, x, b, nullptr, false, weight(0)}, {}, gate}});
  } else {
    matrix.multiply(gate, b, {{}, size, x, -weight(0) * weight(1), b, weight(0) + weight(1)});
  }
  for (int step = 2; step < degree; ++step) smooth(step, nullptr);
  if (level.transfer) {
    const Level& coarser = levels_[depth + 1];
    matrix.multiply(gate, x, {{}, size, spare, -1, b});
    level.transfer->restriction.matrix.multiply(gate, spare, {{}, coarser.size(), coarser.b.data(), 1});
    level.transfer->interpolation.multiply(gate, cycle_from(depth + 1, gate, transposed, nullptr), {{}, size, x, 1, x});
  }
  for (int step = 0; step < degree; ++step) smooth(step, step + 1 == degree ? last : nullptr);
  return x;
}

double Hierarchy::cycle_flops() const {
  double flops = 0;
  for (const Level& level : levels_) {
    const auto size = static_cast<double>(level.size());
    flops += level.inverse.size() > 0 ? 2 * size * size
                                      : 2.0 * settings_.degree_for(level.matrix.rows().entries) *
                                            (2.0 * level.matrix.rows().entries + 4 * size);
    if (level.transfer) flops += 4.0 * level.transfer->interpolation.rows().entries;
  }
  return flops;
}

}  // namespace cudamanaged
