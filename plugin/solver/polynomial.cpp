#include "solver/polynomial.hpp"

#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

/// With a diagonal M the blend takes A x. Otherwise it takes M (b - A x).
BlendWeights weights_of(const PolynomialStep& step, bool is_diagonal) {
  return {is_diagonal ? -step.weight : step.weight, step.omega, step.weight, 1 - step.omega};
}

class Polynomial final : public Operator {
 public:
  explicit Polynomial(PolynomialParts parts)
      : Operator(parts.matrix->engine, parts.matrix->rows,
                 static_cast<double>(parts.steps.size()) *
                     (parts.matrix->flops + parts.preconditioner->flops + 5 * static_cast<double>(parts.matrix->rows))),
        parts_(std::move(parts)),
        diagonal_(parts_.preconditioner->diagonal()) {}

  void apply(Gate* gate, const Scalar* b, Scalar* x) const override { improve(gate, b, nullptr, x); }

  void improve(Gate* gate, const Scalar* b, const Scalar* guess, Scalar* x) const override {
    const std::size_t count = parts_.steps.size();
    const Scalar* older = nullptr;
    const Scalar* current = parts_.uses_guess ? guess : nullptr;
    if (count == 0) return engine.copy(gate, rows, current, x);
    if (current == x && count % 2 == 1) {  // The first step would overwrite what it multiplies.
      engine.copy(gate, rows, x, parts_.spare);
      current = parts_.spare;
    }
    for (std::size_t k = !current && starts_with_two() ? 1 : 0; k < count; ++k) {
      Scalar* const next = (count - k) % 2 == 1 ? x : parts_.spare;
      Blend step{{}, rows, next, weights_of(parts_.steps[k], diagonal_.has_value()), current};
      if (parts_.steps[k].omega != 1) step.older = older;
      if (parts_.stored_weights) step.stored_weights = parts_.stored_weights + k;
      if (k + 1 == count) step.scales = parts_.scales;
      step.with_signs = parts_.with_signs;
      !current&& k == 1 ? take_first_two(gate, b, step) : take_step(gate, b, step);
      older = std::exchange(current, next);
    }
  }

 private:
  /// With no preconditioner the first step from zero gives a multiple of b, so the second can do both.
  bool starts_with_two() const {
    const auto has_no_memory = [](const PolynomialStep& step) { return step.omega == 1; };
    return parts_.steps.size() > 1 && diagonal_ && !*diagonal_ && !parts_.stored_weights &&
           std::all_of(parts_.steps.begin(), parts_.steps.end(), has_no_memory);
  }

  void take_first_two(Gate* gate, const Scalar* b, Blend step) const {
    const Real first = parts_.steps[0].weight;
    const Real second = parts_.steps[1].weight;
    step.weights = {-first * second, first + second};
    step.x = b;
    parts_.matrix->blend(gate, b, step, parts_.residual);
  }

  void take_step(Gate* gate, const Scalar* b, Blend step) const {
    if (diagonal_) {
      step.b = b;
      step.diagonal = *diagonal_;
      return step.x ? parts_.matrix->blend(gate, step.x, step, parts_.residual) : engine.run(gate, Combine{step});
    }
    if (step.x) parts_.matrix->blend(gate, step.x, {{}, rows, parts_.residual, {-1, 1}, b}, parts_.residual);
    parts_.preconditioner->apply(gate, step.x ? parts_.residual : b, parts_.correction);
    engine.run(gate, Combine{step, parts_.correction});
  }

  PolynomialParts parts_;
  std::optional<const Scalar*> diagonal_;
};

/// New estimates of eigenvalues change these, and no graph.
struct StoredWeights {
  Array<BlendWeights> on_device;
  std::optional<Hash> filled_for = std::nullopt;
};

const BlendWeights* store(const PolynomialParts& parts, Site& site) {
  const DevicePtr& device = site.engine.device;
  StoredWeights& stored =
      site.kept(site.own_key(), 0, [&] { return StoredWeights{{device, MemoryKind::device, parts.steps.size()}}; });
  Hash wanted = 0;
  for (const PolynomialStep& step : parts.steps)
    wanted = mix(wanted, std::hash<Real>()(step.omega), std::hash<Real>()(step.weight));
  if (stored.filled_for != wanted) {
    for (std::size_t k = 0; k < parts.steps.size(); ++k)
      launch_for_each(device->queue,
                      StoreWeights{{},
                                   1,
                                   weights_of(parts.steps[k], parts.preconditioner->diagonal().has_value()),
                                   stored.on_device.data() + k});
    stored.filled_for = wanted;
  }
  return stored.on_device.data();
}

}  // namespace

OperatorPtr polynomial_of(PolynomialParts parts) { return std::make_shared<Polynomial>(std::move(parts)); }

OperatorPtr build(const node::Polynomial& polynomial, Site& site) {
  PolynomialParts parts{site.child(polynomial.matrix, site.size), site.child(polynomial.preconditioner, site.size),
                        polynomial.steps.all, site.room(site.size)};
  const bool is_diagonal = parts.preconditioner->diagonal().has_value();
  if (!is_diagonal || !parts.matrix->blends_in_passing()) parts.residual = site.room(site.size);
  if (!is_diagonal) parts.correction = site.room(site.size);
  parts.uses_guess = polynomial.uses_guess;
  parts.stored_weights = store(parts, site);
  return polynomial_of(std::move(parts));
}

}  // namespace cudamanaged
