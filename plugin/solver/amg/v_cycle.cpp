// A hierarchy's cycle works on scaled unknowns. With a smoother of degree d, a level multiplies 2 d times by its
// matrix, and once by each transfer.
#include "solver/amg/v_cycle.hpp"

#include "kernels/amg/smoother.hpp"
#include "solver/cycle.hpp"
#include "solver/polynomial.hpp"

namespace cudamanaged {
namespace {

using Level = Hierarchy::Level;

class CycleProduct final : public Operator {
 public:
  CycleProduct(const Engine& to, const CycleMatrix& matrix, std::size_t result_size, bool transposed)
      : Operator(to, result_size, 2 * static_cast<double>(matrix.entries())),
        matrix_(matrix),
        transposed_(transposed) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override { blend(gate, x, {{}, rows, y, {1}}, nullptr); }
  void blend(Gate* gate, const Scalar* v, const Blend& blend, Scalar*) const override {
    matrix_.multiply(gate, v, blend, transposed_);
  }
  bool blends_in_passing() const override { return true; }

 private:
  const CycleMatrix& matrix_;
  bool transposed_;
};

OperatorPtr rescaling(const Engine& engine, const Level& level, bool with_signs) {
  return operator_of(engine, level.size(), static_cast<double>(level.size()),
                     [engine, &level, with_signs](const Columns& one) {
                       Blend blend{{}, level.size(), one.y, {0, 1}, one.x};
                       blend.scales = level.scales.data();
                       blend.with_signs = with_signs;
                       engine.run(one.gates, Combine{blend});
                     });
}

OperatorPtr inverse_of(const Engine& engine, const Level& level, bool transposed) {
  return operator_of(engine, level.size(), 2.0 * static_cast<double>(level.inverse.size()),
                     [engine, &level, transposed](const Columns& one) {
                       launch_for_rows(engine.device->queue,
                                       SolveCoarsest{level.size(), level.inverse.data(), one.x, one.y, transposed});
                     });
}

/// The first level's result is in the user's own unknowns.
// NOLINTNEXTLINE(misc-no-recursion): as deep as there are levels
OperatorPtr cycle_from(const Engine& engine, const Hierarchy& hierarchy, std::size_t depth, bool transposed) {
  const Level& level = hierarchy.levels()[depth];
  if (level.inverse.size() > 0) {
    OperatorPtr inverse = inverse_of(engine, level, transposed);
    return depth > 0 ? inverse : chain_of(inverse, rescaling(engine, level, transposed), level.x.data());
  }
  PolynomialParts smoother{
      std::make_shared<CycleProduct>(engine, level.matrix, level.size(), transposed),
      scaling_by(engine, level.size(), nullptr),
      smoothing_steps(level.largest_eigenvalue, hierarchy.settings().degree_for(level.matrix.rows().entries)),
      level.spare.data()};
  CycleParts parts{smoother.matrix, polynomial_of(smoother), nullptr, level.x.data(), level.spare.data()};
  if (depth == 0) smoother.scales = level.scales.data();
  smoother.with_signs = transposed;
  parts.up = polynomial_of(smoother);
  if (level.transfer) {
    const Level& coarser = hierarchy.levels()[depth + 1];
    parts.restriction = std::make_shared<CycleProduct>(engine, level.transfer->interpolation, coarser.size(), true);
    parts.interpolation = std::make_shared<CycleProduct>(engine, level.transfer->interpolation, level.size(), false);
    parts.coarser = cycle_from(engine, hierarchy, depth + 1, transposed);
    parts.coarse_b = coarser.b.data();
    parts.coarse_x = coarser.result.data();
  }
  return cycle_of(std::move(parts));
}

}  // namespace

std::vector<PolynomialStep> smoothing_steps(Real largest_eigenvalue, int degree) {
  std::vector<PolynomialStep> steps(degree);
  for (int k = 0; k < degree; ++k) steps[k] = {1, smoothing_weight(largest_eigenvalue, k, degree)};
  return steps;
}

OperatorPtr v_cycle_of(const Engine& engine, Hierarchy& hierarchy, bool transposed) {
  if (transposed) hierarchy.prepare_transposes();
  const Level& first = hierarchy.levels().front();
  return chain_of(rescaling(engine, first, !transposed), cycle_from(engine, hierarchy, 0, transposed), first.b.data());
}

}  // namespace cudamanaged
