// Subdomains and field splits (Smith, Bjorstad and Gropp, Domain Decomposition, chapter 1). Each stage is
//
//   y[to] += weight solver (x[from] - coupling y)
//
// With no coupling that is an additive method. With the stage's rows of the matrix it is a multiplicative one.
#include "kernels/sparse/rearranging.hpp"
#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

struct Stage {
  Selection from, to;
  OperatorPtr solver, coupling;
  Scalar weight;
  bool overwrites;
  const CooMap* sums = nullptr;  ///< Set if `to` may repeat.
  Scalar *b = nullptr, *solution = nullptr;

  bool sets_every_entry() const { return sums || (!to.index && to.count == to.extent); }
};

class Stages final : public Operator {
 public:
  Stages(const Engine& to, std::vector<Stage> stages, double work)
      : Operator(to, stages.front().to.extent, work), stages_(std::move(stages)) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    const bool starts_from_zeros = !stages_.front().sets_every_entry();
    if (starts_from_zeros) engine.copy(gate, rows, nullptr, y);
    for (const Stage& stage : stages_)
      run(gate, stage, x, y, !stage.overwrites && (starts_from_zeros || &stage != stages_.data()));
  }

 private:
  void run(Gate* gate, const Stage& stage, const Scalar* x, Scalar* y, bool adds) const {
    const std::size_t size = stage.from.count;
    const Scalar* const less = stage.coupling ? stage.b : nullptr;
    if (stage.coupling) stage.coupling->apply(gate, y, stage.b);
    if (const auto diagonal = stage.solver->diagonal(); diagonal && !stage.sums)
      return engine.run(gate, Move{{}, size, x, stage.from, y, stage.to, less, *diagonal, stage.weight, adds});

    if (stage.b) engine.run(gate, Move{{}, size, x, stage.from, stage.b, Selection::all(size), less});
    const std::size_t count = stage.to.count;
    stage.solver->apply(gate, stage.b ? stage.b : x, stage.solution);
    if (!stage.sums)
      return engine.run(
          gate,
          Move{{}, count, stage.solution, Selection::all(count), y, stage.to, nullptr, nullptr, stage.weight, adds});
    engine.run(gate, Collect{{},
                             rows,
                             {rows, y, adds, stage.solution, count, nullptr, 0, stage.sums->first.data(),
                              stage.sums->source.data(), stage.sums->sources}});
  }

  std::vector<Stage> stages_;
};

}  // namespace

OperatorPtr build(const node::Stages& stages, Site& site) {
  std::vector<Stage> built;
  double flops = 0;
  for (const node::Stage& stage : stages.stages) {
    const Selection from = site.selection(stage.from, site.size);
    OperatorPtr solver = site.child(stage.solver, from.count);
    const Selection to = site.selection(stage.to, solver->rows);
    Stage& made = built.emplace_back(Stage{from, to, std::move(solver),
                                           stage.coupling ? site.child(stage.coupling, to.extent) : nullptr,
                                           stage.weight, stage.overwrites});
    if (stage.to_repeats && to.count > 0) {
      const Supply::Versions versions = site.supply.versions(stage.to);
      made.sums = &site.kept(versions.slot, versions.pattern,
                             [&] { return places_by_row(site.engine.device, to.index, to.count, to.extent); });
    }
    const bool is_one_move = made.solver->diagonal() && !made.sums;
    if (made.coupling || (stage.from && !is_one_move)) made.b = site.room(from.count);
    if (!is_one_move) made.solution = site.room(to.count);
    flops += made.solver->flops + (made.coupling ? made.coupling->flops : 0) + static_cast<double>(to.count);
  }
  return std::make_shared<Stages>(site.engine, std::move(built), flops);
}

OperatorPtr build(const node::Select& select, Site& site) {
  const Selection from = site.selection(select.entries, site.size);
  return operator_of(site.engine, from.count, 0, [from, engine = site.engine](const Columns& columns) {
    for (int k = 0; k < columns.count; ++k)
      engine.run(columns.gate(k),
                 Move{{}, from.count, columns.only(k).x, from, columns.only(k).y, Selection::all(from.count)});
  });
}

}  // namespace cudamanaged
