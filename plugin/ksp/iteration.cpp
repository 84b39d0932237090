#include "ksp/iteration.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace cudamanaged {
namespace {

constexpr PetscReal not_a_number = std::numeric_limits<PetscReal>::quiet_NaN();

// PETSc's KSPCheck macros return from the function that they are in, so each gets a function of its own.
PetscErrorCode reject_norm(KSP ksp) {
  PetscFunctionBegin;
  KSPCheckNorm(ksp, not_a_number);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode reject_dot(KSP ksp) {
  PetscFunctionBegin;
  KSPCheckDot(ksp, PetscScalar(not_a_number));
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace

Iteration::Iteration(Systems& solved)
    : System(solved.ksp, solved.work(0), solved.described()),
      systems(solved),
      graphs_(solved.graphs()),
      expected_iterations_(graphs_.latest_iterations) {
  if (systems.are_columns())
    columns_ = {systems.count(), nullptr, Systems::stride_for(size), nullptr, Systems::stride_for(size)};
}

std::string Iteration::path() const {
  if (systems.are_columns()) return concat("graphs on the device, for ", systems.count(), " columns together");
  return on_device() ? "graphs on the device" : concat("fused kernels steered by the host, because ", why_on_host());
}

void Iteration::find_residual(Vec r) {
  if (ksp->guess_zero) return call(VecCopy(ksp->vec_rhs, r));
  multiply(ksp->vec_sol, r);
  call(VecAYPX(r, -1, ksp->vec_rhs));
}

Real Iteration::start(Vec r, Vec copy, bool scale_copy, Vec work) {
  Vec b = ksp->vec_rhs;
  Vec ax = nullptr;
  if (!folds_preconditioner() && ksp->pc_side == PC_LEFT) {
    if (!ksp->guess_zero) find_residual(b = work);
    precondition(std::exchange(b, r), r);
  } else if (!ksp->guess_zero) {
    multiply(ksp->vec_sol, ax = work);
  }
  StartState state;
  pass(state, 4, [&](const Arrays& at) {
    return StartResidual{{},
                         size,
                         at.read(b),
                         at.read(ax),
                         at.read(ksp->pc_side == PC_LEFT ? diagonal : nullptr),
                         at.read(scale_copy ? diagonal : nullptr),
                         at.write(r),
                         at.write(copy)};
  });
  return state.norm_squared;
}

void Iteration::set_limits(Progress& progress) const {
  const bool by_norm = ksp->converged == KSPConvergedDefault && ksp->normtype != KSP_NORM_NONE;
  progress.halt = Halt::none;
  progress.above = by_norm ? ksp->ttol : -1;
  progress.below = by_norm ? ksp->divtol * ksp->rnorm0 : PETSC_MAX_REAL;
  progress.limit = on_device() ? ksp->max_it : 0;
}

const Graphs::Graph& Iteration::graph_for(const Stretch& stretch, const Uses& uses,
                                          const std::function<void()>& steps) {
  held_->device_state = graphs_.state.data();
  BuiltIn built_in = held_->built_in;
  built_in.add(graphs_.state.data());
  for (const Use& use : uses) built_in.add(held_arrays().get(use));

  Graphs::Graph& graph = graphs_.by_phase[{stretch.phase, systems.count()}];
  const int variant = stretch.variant * (graph_length + 1) + stretch.length;
  if (!graph.recording || graph.built_in != built_in || graph.variant != variant) {
    std::unique_ptr<Recording> recording = context().device->queue.record(steps);
    graph = {std::move(built_in), variant, std::exchange(flops_, 0), std::move(recording)};
  }
  return graph;
}

void Iteration::send(const StateBytes& states) {
  const std::size_t words = states.words * states.parts.size();
  if (systems.are_columns()) {
    std::memcpy(graphs_.carried.data(), states.start, 4 * words);
    return held_->operation.for_each(CopyStates{{}, words, graphs_.carried.data(), graphs_.state.data()});
  }
  PutState put{words, graphs_.state.data(), {}};
  std::memcpy(put.words.at, states.start, 4 * words);
  held_->operation.for_each(put);
}

void Iteration::fetch(const StateBytes& states) {
  Context& shared = context();
  const std::size_t words = states.words * states.parts.size();
  if (systems.are_columns()) {
    held_->operation.for_each(CopyStates{{}, words, graphs_.state.data(), graphs_.carried.data()});
    shared.device->queue.wait();
    std::memcpy(states.start, graphs_.carried.data(), 4 * words);
    return;
  }
  held_->operation.for_each(SendWords{words, graphs_.state.data(), shared.mailbox.next_signal()});
  shared.mailbox.receive(static_cast<std::uint32_t*>(states.start), static_cast<int>(words));
}

// Kernels after a halt do nothing, but not for free. So go as far as the previous solve did, or else twice as far as
// now, and with long iterations only a quarter further.
Index Iteration::likely_more(Index so_far, bool are_long) const {
  const Index more = so_far < expected_iterations_ ? expected_iterations_ - so_far : so_far / (are_long ? 4 : 1);
  return std::min(more, ksp->max_it - so_far);
}

void Iteration::replay(const StateBytes& states, const Stretch& stretch, const Uses& uses,
                       const std::function<void()>& steps) {
  const DevicePtr& device = context().device;
  if (columns_) columns_->gate_bytes = 4 * states.words;
  if (graphs_.state.size() == 0) {
    const std::size_t room = states.words * (systems.are_columns() ? Columns::most : 1);
    graphs_.state = {device, MemoryKind::device, room};
    if (systems.are_columns()) {
      graphs_.carried = {device, MemoryKind::pinned, room};
      device->queue.wait();  // For the chunk's previous owner.
    }
  }
  const auto total_iterations = [&] {
    return std::accumulate(states.parts.begin(), states.parts.end(), 0.0,
                           [](double sum, const auto& part) { return sum + part.second->iterations; });
  };
  const double total_before = total_iterations();
  const Index before = states.parts[systems.first_iterating()].second->iterations;
  const Index ahead = likely_more(before, stretch.length == 1);
  const Index rounds =
      stretch.repeat ? std::clamp<Index>((ahead - 1) / stretch.length + 1, 1, Progress::kept_norms / stretch.length)
                     : 1;

  hold(uses, [&] {
    const bool has_solution =
        std::any_of(uses.begin(), uses.end(), [&](const Use& use) { return use.vec == ksp->vec_sol; });
    Scalar* const solutions = has_solution ? held_->operation.array_of(ksp->vec_sol) : nullptr;
    std::vector<Operand> indirect(stretch.reached.bytes > 0 ? 1 : 0, stretch.reached);
    for (int k = 0; k < systems.count(); ++k) {
      KrylovCoefficients& coefficients = *states.parts[k].first;
      coefficients.origin = columns_ ? static_cast<std::uint32_t>(k * columns_->y_stride) : 0;
      coefficients.solution = has_solution ? solutions + systems.solution_offset(k) : nullptr;
      if (has_solution) indirect.push_back(writing(coefficients.solution, size));
    }
    const Graphs::Graph& graph = graph_for(stretch, uses, steps);
    if (unseen_.length == 0) send(states);
    for (Index round = 0; round < rounds; ++round) device->queue.replay(*graph.recording, indirect);
    unseen_.length += stretch.length;
    unseen_.flops += graph.flops;
    if (stretch.is_followed) return;
    use_waiting_time();
    fetch(states);
    graphs_.latest_iterations = before;
    for (const auto& part : states.parts)
      graphs_.latest_iterations = std::max(graphs_.latest_iterations, part.second->iterations);
    flops_ = unseen_.flops * (total_iterations() - total_before) / unseen_.length;
    unseen_ = {};
  });
  // The host's steps take one system at a time.
  for (const auto& part : states.parts) part.first->origin = 0;
}

void Iteration::log_norms(const Progress& progress, Index up_to) {
  for (Index iteration = ksp->its + 1; iteration <= up_to; ++iteration)
    call(KSPLogResidualHistory(ksp, progress.norm_at(iteration)));
  if (progress.measured > ksp->its) ksp->rnorm = progress.norm_at(progress.measured);
  ksp->its = progress.iterations;
}

void Iteration::test() { call(ksp->converged(ksp, ksp->its, ksp->rnorm, &ksp->reason, ksp->cnvP)); }

void Iteration::reject(Halt why) {
  if (has_inner_solve()) ksp->pc->failedreason = PC_SUBPC_ERROR;  // As KSPCheckSolve() would have left it.
  call(why == Halt::bad_norm ? reject_norm(ksp) : reject_dot(ksp));
}

bool Iteration::accept_first(Real norm) {
  if (!is_finite(norm)) {
    reject(Halt::bad_norm);
    return false;
  }
  ksp->rnorm = norm;
  call(KSPLogResidualHistory(ksp, norm));
  call(KSPMonitor(ksp, ksp->its, norm));
  test();
  return ksp->reason == KSP_CONVERGED_ITERATING;
}

bool Iteration::accept(const Progress& progress) {
  log_norms(progress, progress.measured);
  switch (progress.halt) {
    case Halt::none: break;
    case Halt::test:
    case Halt::zero_rho:
    case Halt::long_step:
    case Halt::eigenvector:
      call(KSPMonitor(ksp, ksp->its, ksp->rnorm));
      test();
      if (!ksp->reason && progress.halt == Halt::zero_rho) ksp->reason = KSP_DIVERGED_BREAKDOWN;
      if (!ksp->reason && progress.halt == Halt::long_step) ksp->reason = KSP_CONVERGED_STEP_LENGTH;
      if (!ksp->reason && progress.halt == Halt::eigenvector) ksp->reason = KSP_CONVERGED_RTOL;
      if (!ksp->reason && ksp->its >= ksp->max_it) ksp->reason = KSP_DIVERGED_ITS;
      break;
    case Halt::exact:
      call(KSPLogResidualHistory(ksp, std::exchange(ksp->rnorm, 0)));
      call(KSPMonitor(ksp, ksp->its, 0));
      ksp->reason = KSP_CONVERGED_RTOL;
      break;
    case Halt::bad_dot:
    case Halt::bad_norm: reject(progress.halt); break;
    case Halt::breakdown: ksp->reason = KSP_DIVERGED_BREAKDOWN; break;
    case Halt::null_rotation: ksp->reason = KSP_DIVERGED_NULL; break;
    case Halt::zero_beta: ksp->reason = KSP_CONVERGED_ATOL; break;
    case Halt::indefinite_preconditioner: ksp->reason = KSP_DIVERGED_INDEFINITE_PC; break;
    case Halt::indefinite_matrix:
      ksp->reason = ksp->converged_neg_curve ? KSP_CONVERGED_NEG_CURVE : KSP_DIVERGED_INDEFINITE_MAT;
      break;
  }
  return ksp->reason == KSP_CONVERGED_ITERATING;
}

}  // namespace cudamanaged
