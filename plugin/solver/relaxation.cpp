#include "solver/relaxation.hpp"

#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

/// PETSc's count, in which a triangle has half of the entries.
double flops_of(const ScaledSweeps& sweeps, const Relaxing& relaxing) {
  const auto count = static_cast<double>(relaxing.sweeps);
  return (count * (relaxing.goes_forward && relaxing.goes_backward ? 2 : 1) + count - 1) * sweeps.rows().entries;
}

class Sor final : public Operator {
 public:
  Sor(const Engine& to, const ScaledSweeps& sweeps, const Relaxing& relaxing, OperatorPtr matrix, Scalar* residual)
      : Operator(to, sweeps.rows().rows, flops_of(sweeps, relaxing)),
        sweeps_(sweeps),
        relaxing_(relaxing),
        matrix_(std::move(matrix)),
        residual_(residual) {}

  void apply(Gate* gate, const Scalar* b, Scalar* x) const override { improve(gate, b, nullptr, x); }
  void improve(Gate* gate, const Scalar* b, const Scalar* guess, Scalar* x) const override {
    const bool has_guess = guess && matrix_;
    if (has_guess) engine.copy(gate, rows, guess, x);
    if (!has_guess) sweep_once(sweeps_, relaxing_, Columns::one(gate, b, x), false);
    for (Index k = has_guess ? 0 : 1; k < relaxing_.sweeps; ++k) {
      matrix_->blend(gate, x, {{}, rows, residual_, {-1, -relaxing_.shift, 1}, relaxing_.shift != 0 ? x : nullptr, b},
                     residual_);
      sweep_once(sweeps_, relaxing_, Columns::one(gate, residual_, x), true);
    }
  }
  void apply_to_columns(const Columns& columns) const override {
    relaxing_.sweeps > 1 ? Operator::apply_to_columns(columns) : sweep_once(sweeps_, relaxing_, columns, false);
  }

 private:
  const ScaledSweeps& sweeps_;
  Relaxing relaxing_;
  OperatorPtr matrix_;
  Scalar* residual_;
};

/// Empty if every block is one row.
std::vector<InNode> nodes_of(const std::vector<std::int32_t>& sizes) {
  std::vector<InNode> nodes;
  if (std::all_of(sizes.begin(), sizes.end(), [](std::int32_t size) { return size == 1; })) return nodes;
  for (const std::int32_t size : sizes) {
    if (size > InNode::max_rows) throw Refusal{"SOR has very large blocks"};
    for (std::int32_t row = 0; row < size; ++row)
      nodes.push_back({static_cast<std::uint8_t>(row), static_cast<std::uint8_t>(size - 1 - row)});
  }
  return nodes;
}

struct KeptSweeps {
  std::optional<ScaledSweeps> sweeps = std::nullopt;
  std::optional<std::uint64_t> filled_for = std::nullopt;
  bool is_sound = false;
};

}  // namespace

void sweep_once(const ScaledSweeps& sweeps, const Relaxing& relaxing, const Columns& columns, bool adds) {
  if (relaxing.goes_forward && relaxing.goes_backward) return sweeps.solve_both(columns, 2 - relaxing.omega, adds);
  for (int k = 0; k < columns.count; ++k) {
    const Columns one = columns.only(k);
    sweeps.solve(relaxing.goes_forward ? Half::lower : Half::upper, one.gates, one.x, one.y, adds);
  }
}

OperatorPtr relaxation_by(const Engine& engine, const ScaledSweeps& sweeps, const Relaxing& relaxing,
                          OperatorPtr matrix, Scalar* residual) {
  return std::make_shared<Sor>(engine, sweeps, relaxing, std::move(matrix), residual);
}

OperatorPtr build(const node::Relaxation& relaxation, Site& site) {
  if (site.size == 0) return scaling_by(site.engine, 0, nullptr);
  const DevicePtr& device = site.engine.device;
  const Relaxing& relaxing = relaxation.relaxing;
  const Supply::Versions matrix = site.supply.versions(relaxation.matrix);
  const Hash version =
      mix(matrix.pattern, relaxation.block_sizes ? site.supply.versions(relaxation.block_sizes).pattern : 0);
  KeptSweeps& kept = site.kept(matrix.slot, version, [&] {
    const DeviceCsr indices = site.supply.entries(relaxation.matrix).pattern;
    std::optional<SquarePattern> pattern =
        indices.view().entries > 0 ? SquarePattern::of(device, indices) : std::nullopt;
    KeptSweeps made;
    if (pattern)
      made.sweeps.emplace(
          device, std::move(*pattern), Order(), Order(),
          relaxation.block_sizes ? nodes_of(site.download(relaxation.block_sizes)) : std::vector<InNode>());
    if (made.sweeps) made.sweeps->allow_inverses();
    return made;
  });
  if (kept.sweeps && kept.filled_for != matrix.values) {
    const Supply::Entries entries = site.supply.entries(relaxation.matrix);
    kept.is_sound =
        kept.sweeps->take_values(site.engine.mailbox, entries.values, entries.pattern.view().entries,
                                 100 * std::numeric_limits<Real>::epsilon(), relaxing.omega, relaxing.shift);
    kept.filled_for = matrix.values;
  }
  if (!kept.is_sound) throw Refusal{"SOR has a zero or missing diagonal entry"};
  if (site.columns > 1) site.built_in.add(kept.sweeps->make_room(site.columns));
  if (relaxing.sweeps == 1) return relaxation_by(site.engine, *kept.sweeps, relaxing, nullptr, nullptr);
  return relaxation_by(site.engine, *kept.sweeps, relaxing, site.child(node::Product{relaxation.matrix}, site.size),
                       site.room(site.size));
}

}  // namespace cudamanaged
