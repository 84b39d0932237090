#include "solver/cycle.hpp"

#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

double flops_of(const CycleParts& parts) {
  const double smoothing = parts.down->flops + parts.up->flops;
  if (!parts.coarser) return smoothing;
  return smoothing + parts.matrix->flops + parts.restriction->flops + parts.interpolation->flops +
         parts.visits * parts.coarser->flops;
}

class Cycle final : public Operator {
 public:
  explicit Cycle(CycleParts parts)
      : Operator(parts.matrix->engine, parts.matrix->rows, flops_of(parts)), parts_(std::move(parts)) {}

  void apply(Gate* gate, const Scalar* b, Scalar* x) const override { improve(gate, b, nullptr, x); }

  void improve(Gate* gate, const Scalar* b, const Scalar* guess, Scalar* result) const override {
    Scalar* const x = parts_.x;
    Scalar* const r = parts_.residual;
    parts_.down->improve(gate, b, guess, x);
    if (parts_.coarser) {
      parts_.matrix->blend(gate, x, {{}, rows, r, {-1, 1}, b}, r);
      parts_.restriction->apply(gate, r, parts_.coarse_b);
      for (int visit = 0; visit < parts_.visits; ++visit)
        parts_.coarser->improve(gate, parts_.coarse_b, visit > 0 ? parts_.coarse_x : nullptr, parts_.coarse_x);
      parts_.interpolation->blend(gate, parts_.coarse_x, {{}, rows, x, {1, 1}, x}, r);
    }
    parts_.up->improve(gate, b, x, result);
  }

 private:
  CycleParts parts_;
};

}  // namespace

OperatorPtr cycle_of(CycleParts parts) { return std::make_shared<Cycle>(std::move(parts)); }

OperatorPtr build(const node::Cycle& cycle, Site& site) {
  const std::size_t size = site.size;
  CycleParts parts{site.child(cycle.matrix, size),
                   site.child(cycle.down, size),
                   site.child(cycle.up, size),
                   site.room(size),
                   site.room(size),
                   site.child(cycle.restriction, size)};
  const std::size_t coarse_size = parts.restriction->rows;
  parts.interpolation = site.child(cycle.interpolation, coarse_size);
  parts.coarser = site.child(cycle.coarser, coarse_size);
  parts.coarse_b = site.room(coarse_size);
  parts.coarse_x = site.room(coarse_size);
  parts.visits = cycle.visits;
  return cycle_of(std::move(parts));
}

}  // namespace cudamanaged
