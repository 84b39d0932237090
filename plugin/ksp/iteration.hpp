#pragma once

#include <map>

#include "kernels/krylov/krylov.hpp"
#include "ksp/system.hpp"
#include "ksp/systems.hpp"

namespace cudamanaged {

/// Drives a Krylov method, from the host or as graphs whose scalars and stopping test stay on the device.
///
/// The device only halts, at the first norm that the default test might act on. The host then makes the real test,
/// so both ways give PETSc's reasons.
class Iteration : public System {
 public:
  /// Iterations in one graph. The host looks after at most Progress::kept_norms.
  static constexpr int graph_length = 5;

  /// The KSP must have the Vecs of one system.
  explicit Iteration(Systems& solved);

  /// How the iterations run and why, as -ksp_view prints it.
  std::string path() const;
  /// The most iterations that one call of advance() should be given.
  int stride() const { return on_device() ? graph_length : 1; }
  /// The same for a graph that is repeated. One iteration of many kernels is worth a graph, and then few run in vain.
  int repeated_stride() const { return has_long_preconditioner() ? 1 : stride(); }

  /// How many more iterations are worth queueing before the host looks, after so many.
  Index likely_more(Index so_far, bool are_long) const;

  /// r = b - A x
  void find_residual(Vec r);
  /// Sets r to the residual, preconditioned if that is on the left, and returns the square of its norm. The copy,
  /// if there is one, is preconditioned if `scale_copy`.
  Real start(Vec r, Vec copy, bool scale_copy, Vec work);

  struct Stretch {
    int length;
    int phase;
    int variant;
    bool repeat;
    Operand reached = {};      ///< An array that the steps find through their States.
    bool is_followed = false;  ///< The next call carries on from the device's States, which the host does not see.
  };
  /// Runs `steps`, which make `length` iterations on the `uses`, for every system that is still iterating. They are
  /// given a State that has not stopped. They are recorded under their `phase`, and again if the `variant` changes.
  /// With `repeat` they may run several times.
  template <class State, class Steps>
  void advance(std::vector<State>& states, const Stretch& stretch, const Uses& uses, const Steps& steps) {
    static_assert(sizeof(State) % 4 == 0 && sizeof(State) <= sizeof(PutState::words));
    for (State& state : states) state.coefficients.stopped = true;
    systems.for_each_iterating([&](int k) {
      states[k].coefficients.stopped = false;
      set_limits(states[k].progress);
    });
    State& example = states[systems.first_iterating()];
    if (!on_device()) return steps(example);
    StateBytes bytes{states.data(), sizeof(State) / 4};
    for (State& state : states) bytes.parts.emplace_back(&state.coefficients, &state.progress);
    replay(bytes, stretch, uses, [&] { steps(example); });
  }

  /// Brings the KSP's count and norm up to date, and logs the new norms up to that of the given iteration.
  void log_norms(const Progress& progress, Index up_to);
  /// Logs, monitors and tests the first norm. True if the solve goes on.
  bool accept_first(Real norm);
  /// Takes in the progress that advance() has made, for every reason that CG, BiCGStab or MINRES may halt.
  bool accept(const Progress& progress);
  void test();
  /// Sets the reason that PETSc gives for a norm or an inner product that is not finite.
  void reject(Halt why);

  Systems& systems;

 private:
  struct StateBytes {
    void* start;
    std::size_t words;  ///< Of one.
    std::vector<std::pair<KrylovCoefficients*, const Progress*>> parts = {};
  };

  void set_limits(Progress& progress) const;
  void replay(const StateBytes& states, const Stretch& stretch, const Uses& uses, const std::function<void()>& steps);
  void send(const StateBytes& states);
  void fetch(const StateBytes& states);
  const Graphs::Graph& graph_for(const Stretch& stretch, const Uses& uses, const std::function<void()>& steps);

  Graphs& graphs_;
  Index expected_iterations_;
  /// Of the graphs that have run since the host last had the States.
  struct {
    int length = 0;
    double flops = 0;
  } unseen_;
};

}  // namespace cudamanaged
