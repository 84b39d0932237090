#pragma once

#include <map>

#include "kernels/krylov/krylov.hpp"
#include "ksp/system.hpp"

namespace cudamanaged {

/// What a KSP keeps on the device from one solve to the next.
struct Graphs {
  struct Graph {
    BuiltIn built_in;
    std::shared_ptr<DevicePattern> pattern;  ///< Kept, so that no other can take its address.
    int variant = 0;
    double flops = 0;
    std::unique_ptr<Recording> recording;
  };

  Array<std::uint32_t> state;
  std::map<int, Graph> by_phase;
  Index latest_iterations = 0;
};

/// Drives a Krylov method, from the host or as graphs whose scalars and stopping test stay on the device.
///
/// The device only halts, at the first norm that the default test might act on. The host then makes the real test,
/// so both ways give PETSc's reasons.
class Iteration : public System {
 public:
  /// Iterations in one graph. The host looks after at most Progress::kept_norms.
  static constexpr int graph_length = 5;

  Iteration(KSP solver, Vec spare, Graphs& graphs);

  bool on_device() const { return why_on_host_ == nullptr; }
  /// How the iterations run and why, as -ksp_view prints it.
  std::string path() const;
  /// The most iterations that one call of advance() should be given.
  int stride() const { return on_device() ? graph_length : 1; }
  /// The same for a graph that is repeated. One iteration of many kernels is worth a graph, and then few run in vain.
  int repeated_stride() const { return has_long_preconditioner() ? 1 : stride(); }

  /// Sets r to the residual, preconditioned if that is on the left, and returns the square of its norm. The copy,
  /// if there is one, is preconditioned if `scale_copy`.
  Real start(Vec r, Vec copy, bool scale_copy, Vec work, Vec more_work);

  /// Runs `steps`, which make `length` iterations on the `uses`. They are recorded under their `phase`, and again if
  /// the `variant` changes. With `repeat` they may run several times.
  struct Stretch {
    int length;
    int phase;
    int variant;
    bool repeat;
  };
  template <class State, class Steps>
  void advance(State& state, const Stretch& stretch, const Uses& uses, const Steps& steps) {
    static_assert(sizeof(State) % 4 == 0 && sizeof(State) <= sizeof(PutState::words));
    state.coefficients.stopped = false;
    set_limits(state.progress);
    if (!on_device()) return steps();
    replay({&state, sizeof(State) / 4, state.coefficients, state.progress}, stretch, uses, steps);
  }

  /// Brings the KSP's count and norm up to date, and logs the new norms up to that of the given iteration.
  void log_norms(const Progress& progress, Index up_to);
  /// Logs, monitors and tests the first norm. True if the solve goes on.
  bool accept_first(Real norm);
  /// Takes in the progress that advance() has made, for every reason that CG or BiCGStab may halt.
  bool accept(const Progress& progress);
  void test();
  /// Sets the reason that PETSc gives for a norm or an inner product that is not finite.
  void reject(Halt why);

 private:
  struct StateBytes {
    void* start;
    std::size_t words;
    KrylovCoefficients& coefficients;
    const Progress& progress;
  };

  void set_limits(Progress& progress) const;
  void replay(const StateBytes& state, const Stretch& stretch, const Uses& uses, const std::function<void()>& steps);
  const Graphs::Graph& graph_for(const Stretch& stretch, const Uses& uses, const std::function<void()>& steps);

  Graphs& graphs_;
  const char* why_on_host_;
  Index expected_iterations_;
};

}  // namespace cudamanaged
