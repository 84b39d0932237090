// y = x - sum of v (v^H x), over the constant and then the orthonormal vectors, as PETSc does it.
#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

using namespace null_space;

class Removal final : public Operator {
 public:
  Removal(const Engine& to, bool has_constant, const Directions<max_vectors>& directions, std::size_t all_rows,
          Supply::AddUp add_up)
      : Operator(to, directions.size,
                 static_cast<double>(directions.size) * (4 * directions.vectors + (has_constant ? 2 : 0))),
        has_constant_(has_constant),
        directions_(directions),
        all_rows_(all_rows),
        add_up_(std::move(add_up)) {}

  void apply(Gate* gate, const Scalar* x, Scalar* y) const override {
    if (has_constant_) remove<1>(gate, {rows, 1, {}}, static_cast<Real>(all_rows_), std::exchange(x, y), y);
    if (directions_.vectors > 0) remove(gate, directions_, 1, std::exchange(x, y), y);
    engine.copy(gate, rows, x, y);
  }
  bool works_in_place() const override { return true; }

 private:
  template <int Width>
  void remove(Gate* gate, const Directions<Width>& directions, Real length_squared, const Scalar* x, Scalar* y) const {
    static_assert(2 * sizeof(Weights) <= Mailbox::max_partial_bytes);
    auto* const weights = static_cast<Weights*>(engine.mailbox.handover());
    Scalar* const totals = weights[1].at;
    engine.run(gate, Measure<Width>{{}, directions, x}, totals);
    if (add_up_) add_up_(totals, directions.vectors, rows > 0);
    launch_for_each(
        engine.device->queue,
        Conclude<Weights, Weigh>{{}, 1, {directions.vectors, length_squared}, weights, totals, max_vectors, gate});
    engine.run(gate, Remove<Width>{{}, directions, weights, x, y});
  }

  bool has_constant_;
  Directions<max_vectors> directions_;
  std::size_t all_rows_;
  Supply::AddUp add_up_;
};

}  // namespace

OperatorPtr build(const node::NullSpace& space, Site& site) {
  if (space.vectors.size() > max_vectors) throw Refusal{"a null space has very many vectors"};
  Directions<max_vectors> directions{site.size, static_cast<int>(space.vectors.size()), {}};
  for (int k = 0; k < directions.vectors; ++k)
    site.built_in.add(directions.at.at[k] = site.supply.values(space.vectors[k]));
  return std::make_shared<Removal>(site.engine, space.has_constant, directions,
                                   space.spread_rows > 0 ? space.spread_rows : site.size,
                                   space.spread_rows > 0 ? site.supply.adding_up() : nullptr);
}

}  // namespace cudamanaged
