// A few iterations of CG or GMRES as an operator. The steps are those of the fused solvers, where the methods are
// written out. The inner solve's state is its own steps' gate, and starts shut if the outer gate is.
#include "kernels/krylov/inner_steps.hpp"
#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

using Method = node::Krylov::Method;
using Norm = node::Krylov::Norm;

template <class State>
class InnerSolve : public Operator {
 public:
  void apply(Gate* gate, const Scalar* b, Scalar* x) const final { improve(gate, b, nullptr, x); }

 protected:
  /// The state's memory goes on for `table_size` scalars.
  InnerSolve(const node::Krylov& krylov, Site& site, OperatorPtr product, OperatorPtr preconditioning,
             std::size_t table_size)
      : Operator(site.engine, site.size,
                 krylov.iterations * (product->flops + preconditioning->flops + 10 * static_cast<double>(site.size))),
        iterations(krylov.iterations),
        uses_guess(krylov.uses_guess),
        times_matrix(std::move(product)),
        preconditioner(std::move(preconditioning)),
        state(reinterpret_cast<State*>(site.room(state_size + table_size))) {
    Progress& progress = fresh.progress;
    progress.above = krylov.norm == Norm::none ? -1 : krylov.absolute_tolerance;
    progress.relative = krylov.relative_tolerance;
    progress.below = std::numeric_limits<Real>::max();
    progress.limit = iterations;
  }

  Gate* gate() const { return reinterpret_cast<Gate*>(state); }
  Scalar* table() const { return reinterpret_cast<Scalar*>(state) + state_size; }
  void restart(const Gate* outer) const {
    launch_for_each(engine.device->queue, Restart<State>{{}, 1, fresh, state, outer});
  }
  /// r = b - A guess
  void find_residual(const Scalar* b, const Scalar* guess, Scalar* r) const {
    guess ? times_matrix->blend(gate(), guess, {{}, rows, r, {-1, 1}, b}, r) : engine.copy(gate(), rows, b, r);
  }
  /// Hands A v to a step, through the step's `y` if need be.
  template <class Step>
  void multiply(const Scalar* v, const Step& step) const {
    if (const DeviceMatrix<Scalar>* const matrix = times_matrix->matrix())
      return matrix->multiply(v, engine.steered(state, step));
    times_matrix->apply(gate(), v, step.y);
    engine.run(state, AfterProduct<Step>{step});
  }

  static constexpr std::size_t state_size = sizeof(State) / sizeof(Scalar) + 1;

  const int iterations;
  const bool uses_guess;
  const OperatorPtr times_matrix, preconditioner;
  State* const state;
  State fresh;
};

class InnerCg final : public InnerSolve<cg::CgState> {
 public:
  InnerCg(const node::Krylov& krylov, Site& site, OperatorPtr product, OperatorPtr preconditioning)
      : InnerSolve(krylov, site, std::move(product), std::move(preconditioning), 0),
        r_(site.room(rows)),
        w_(site.room(rows)),
        p_(site.room(rows)) {
    fresh.norm = krylov.norm == Norm::preconditioned     ? cg::Norm::preconditioned
                 : krylov.norm == Norm::unpreconditioned ? cg::Norm::unpreconditioned
                 : krylov.norm == Norm::natural          ? cg::Norm::natural
                                                         : cg::Norm::none;
  }

  void improve(Gate* outer, const Scalar* b, const Scalar* guess, Scalar* x) const override {
    if (rows == 0) return;
    if (!uses_guess) guess = nullptr;
    restart(outer);
    find_residual(b, guess, r_);
    engine.copy(outer, rows, guess, x);
    for (int k = 0; k < iterations; ++k) {
      if (k > 0) engine.run(state, cg::Descend{{}, rows, r_, w_});
      preconditioner->apply(gate(), r_, w_);
      engine.run(state, cg::Residual{{}, rows, r_, nullptr, nullptr, w_, fresh.norm == cg::Norm::preconditioned});
      engine.run(state, cg::Direction{{}, rows, w_, nullptr, p_, x});
      multiply(p_, cg::Curvature{{}, rows, w_, p_});
    }
    engine.run(outer, inner::EndCg{{}, rows, state, p_, x});
  }

 private:
  Scalar *r_, *w_, *p_;
};

class InnerGmres final : public InnerSolve<gmres::GmresState> {
 public:
  InnerGmres(const node::Krylov& krylov, Site& site, OperatorPtr product, OperatorPtr preconditioning)
      : InnerSolve(krylov, site, std::move(product), std::move(preconditioning),
                   gmres::Table::size_for(krylov.iterations)),
        method_(krylov.method),
        work_(site.room(rows)) {
    for (int k = 0; k <= iterations; ++k) basis_.push_back(site.room(rows));
    for (int k = 0; method_ == Method::flexible_gmres && k < iterations; ++k)
      preconditioned_.push_back(site.room(rows));
    fresh.table = {table()};
    fresh.restart = iterations;
    fresh.progress.above = std::max(fresh.progress.above, Real(0));  // Nothing follows an exact solution.
    fresh.happy_tolerance = Real(1e-30);
  }

  void improve(Gate* outer, const Scalar* b, const Scalar* guess, Scalar* x) const override {
    if (rows == 0) return;
    if (!uses_guess) guess = nullptr;
    restart(outer);
    if (method_ != Method::left_gmres) find_residual(b, guess, basis_[0]);
    if (method_ == Method::left_gmres && guess) find_residual(b, guess, work_);
    if (method_ == Method::left_gmres) preconditioner->apply(gate(), guess ? work_ : b, basis_[0]);
    engine.run(state, inner::BeginGmres{{}, rows, basis_[0]});
    for (int k = 0; k < iterations; ++k) extend_basis(k);

    const bool is_flexible = method_ == Method::flexible_gmres;
    launch_for_each(engine.device->queue, inner::SolveLeastSquares{{}, 1, state, is_flexible});
    if (method_ != Method::right_gmres)
      return engine.run(
          outer, inner::EndGmres{{}, batch(is_flexible ? preconditioned_ : basis_, iterations, x), state, guess});
    engine.run(outer, inner::EndGmres{{}, batch(basis_, iterations, work_), state, nullptr});
    preconditioner->blend(outer, work_, {{}, rows, x, {1, 1}, guess}, basis_[0]);
  }

 private:
  gmres::Basis batch(const std::vector<Scalar*>& vectors, int count, Scalar* w) const {
    gmres::Basis made{rows, w, 0, count, {}};
    std::copy_n(vectors.begin(), count, made.u.at);
    return made;
  }

  void extend_basis(int k) const {
    Scalar* const w = basis_[k + 1];
    if (method_ == Method::left_gmres) {
      multiply(basis_[k], gmres::Expand{{}, rows, work_, nullptr});
      preconditioner->apply(gate(), work_, w);
    } else if (method_ == Method::right_gmres) {
      preconditioner->apply(gate(), basis_[k], work_);
      multiply(work_, gmres::Expand{{}, rows, w, nullptr});
    } else {
      engine.run(state, gmres::Normalise{{}, rows, basis_[k], work_});
      preconditioner->apply(gate(), work_, preconditioned_[k]);
      multiply(preconditioned_[k], gmres::Expand{{}, rows, w, nullptr, true});
    }
    const gmres::Basis so_far = batch(basis_, k + 1, w);
    engine.run(state, gmres::Project{{}, so_far});
    engine.run(state, gmres::Subtract{{}, so_far, nullptr, nullptr});
  }

  Method method_;
  Scalar* work_;
  std::vector<Scalar*> basis_, preconditioned_;
};

}  // namespace

OperatorPtr build(const node::Krylov& krylov, Site& site) {
  static_assert(node::Krylov::most_iterations <= gmres::batch);
  if (site.engine.device->settings.verify) throw Refusal{"-cudamanaged_verify is set"};
  OperatorPtr product = site.child(krylov.matrix, site.size);
  OperatorPtr preconditioner = site.child(krylov.preconditioner, site.size);
  if (krylov.method == Method::cg)
    return std::make_shared<InnerCg>(krylov, site, std::move(product), std::move(preconditioner));
  return std::make_shared<InnerGmres>(krylov, site, std::move(product), std::move(preconditioner));
}

}  // namespace cudamanaged
