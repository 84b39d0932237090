#pragma once

#include <petsc/private/kspimpl.h>
#include "kernels/krylov/krylov.hpp"
#include "kernels/spmv/columns_product.hpp"
#include "ksp/arrays.hpp"
#include "supply/described.hpp"

namespace cudamanaged {

/// Sets a KSP's matrix, preconditioner and the removal of a null space from that one's result.
void read_system(const Reader& reader, KSP ksp, Described& described);

/// Has a KSP solve with these operators, in place of reading its own. They have been supplied, and outlast it.
void give_operators(KSP ksp, Described& described);

/// A KSP's linear system for the length of one solve, and the running of steps on it.
///
/// A step normally gets its arrays, runs, and is concluded by the host, so that any PETSc call may follow it.
/// Inside hold() the arrays are got once for many steps, which only launch.
class System {
 public:
  /// `spare` is a work vector, whose contents are kept. The operators are read into `own`, unless the KSP has been
  /// given some.
  System(KSP solver, Vec spare, Described& own);

  /// The preconditioner is `diagonal`, or the identity if that is null, and steps apply it in passing.
  bool folds_preconditioner() const { return folds_preconditioner_; }
  /// Whether the preconditioner does several times the work of the product.
  bool has_long_preconditioner() const { return described_.preconditioner.flops > 3 * described_.matrix.flops; }

  bool has_inner_solve() const { return described_.preconditioner && described_.preconditioner.tree.may_fail(); }

  /// Whether the iterations are recorded as graphs.
  bool on_device() const { return why_on_host_.empty(); }
  const std::string& why_on_host() const { return why_on_host_; }

  void multiply(Vec in, Vec out);
  /// Applies the preconditioner, and removes the null space as PETSc does.
  void precondition(Vec in, Vec out);

  /// `make` is given Arrays and returns the step. `flops` are for one row.
  template <class State, class Make>
  void pass(State& state, int flops, const Make& make) {
    using Step = std::invoke_result_t<Make, Arrays>;
    run<Step, false>(state, flops, make,
                     [](Operation& operation, const Steered<Step>& step) { operation.run(Pass<Step>{step}); });
  }

  /// A step on the product of the matrix with `in`, preconditioned through `temporary` if there is one. The step writes
  /// `out`, which holds the product first where that cannot go straight to the step.
  template <class State, class Make>
  void product(State& state, Vec in, Vec temporary, Vec out, int flops, const Make& make) {
    using Step = std::invoke_result_t<Make, Arrays, Scalar*>;
    if (state.coefficients.stopped) return;
    if (temporary || !fuses_product()) {
      multiply(in, temporary ? temporary : out);
      if (temporary) precondition(temporary, out);
      return pass(state, flops, [&](const Arrays& at) { return AfterProduct<Step>{make(at, at.update(out))}; });
    }
    const auto with_input = [&](const Arrays& at) {
      at.read(in);
      return make(at, at.write(out));
    };
    run<Step, true>(state, flops, with_input, [&](Operation& operation, const Steered<Step>& step) {
      const Scalar* const x = operation.array_of(in);
      flops_ += described_.matrix.flops;
      if (held_ && held_->rows) return multiply_columns(in, out, step);
      BuiltIn unused;
      (held_ ? held_->matrix : described_.bind(described_.matrix, {operation, unused}))->matrix()->multiply(x, step);
    });
  }

  KSP const ksp;  // NOLINT(misc-misplaced-const): the handle is what never changes
  const std::size_t size;
  Vec diagonal = nullptr;

 protected:
  struct Held {
    Operation& operation;
    BuiltIn built_in = {};  ///< By the operators, into their launches.
    OperatorPtr matrix = nullptr, preconditioner = nullptr, removal = nullptr;
    void* device_state = nullptr;  ///< Set while a graph is recorded, whose steps conclude themselves.
    std::optional<RowsForColumns> rows =
        std::nullopt;  ///< Set if the Vecs hold several systems, which one product takes.
  };

  /// Runs `steps` with these Vecs and the operators at hand on the device, and waits at most once.
  void hold(const Uses& uses, const std::function<void()>& steps);
  /// A graph finds the solution through its State, so that it serves other solutions too.
  Arrays held_arrays() const { return {held_->operation, held_->device_state ? ksp->vec_sol : nullptr}; }

  void use_waiting_time() const {
    if (described_.while_device_works) described_.while_device_works();
  }

  std::optional<Held> held_;
  double flops_ = 0;
  std::optional<Columns> columns_;  ///< Set if the Vecs of a hold() have several systems. It names no array.

 private:
  /// The one place that decides whether to record.
  std::string find_obstacle() const;
  bool fuses_product() const;
  void apply(const Operator& held, Vec in, Vec out);
  Columns columns_of(Vec in, Vec out) const;

  template <class Step>
  void multiply_columns(Vec in, Vec out, Steered<Step> step) {
    step.columns = columns_of(in, out);
    held_.value().operation.run(ColumnsProduct<Step>{step, held_.value().rows.value()});
  }

  template <class Step, bool takes_product, class State, class Make, class Launch>
  void run(State& state, int flops, const Make& make, const Launch& launch_step) {
    if (state.coefficients.stopped) return;
    Mailbox& mailbox = context().mailbox;
    auto* const partial_sums = static_cast<Scalar*>(mailbox.partial_results());
    flops_ += static_cast<double>(flops) * static_cast<double>(size);
    if (held_) {
      return launch_step(held_->operation,
                         {make(held_arrays()), state.coefficients, static_cast<State*>(held_->device_state),
                          mailbox.silent(), partial_sums, nullptr, columns_.value_or(Columns{}),
                          columns_ ? held_->operation.array_of(diagonal) : nullptr});
    }

    const QuietArithmetic quiet;
    Uses uses;
    make(Arrays(uses));
    Operation operation("KSPSolve", uses.data(), uses.size(),
                        takes_product ? std::optional(Side::device) : std::nullopt);
    const Step step = make(Arrays(operation, nullptr));
    typename Step::Sums sums{};
    if (operation.side() == Side::host) {
      if constexpr (!takes_product) visit_rows(step, state.coefficients, sums);
    } else if (size > 0) {
      launch_step(operation, {step, state.coefficients, nullptr, Step::width > 0 ? mailbox.next_signal() : Signal{},
                              partial_sums});
      if (Step::width > 0) mailbox.receive(sums.at, step.count());
    }
    operation.finish(std::exchange(flops_, 0));
    if constexpr (Step::width > 0) {
      if (parallel_) call_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.at, step.count(), MPIU_SCALAR, MPIU_SUM, comm_of(ksp)));
      step.conclusion()(state, sums.at);
    }
  }

  Described& described_;
  bool parallel_;
  bool has_device_vecs_;
  bool folds_preconditioner_ = false;
  std::string why_on_host_;
};

}  // namespace cudamanaged
