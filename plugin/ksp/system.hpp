#pragma once

#include <petsc/private/kspimpl.h>

#include "kernels/core/step.hpp"
#include "kernels/krylov/krylov.hpp"
#include "kernels/spmv/columns_product.hpp"
#include "mat/ops/operators.hpp"

namespace cudamanaged {

/// The arrays of a step's Vecs, in the order in which they were listed. A null Vec has a null array.
using Arrays = std::vector<Scalar*>;

/// A KSP's linear system for the length of one solve, and the running of steps on it.
///
/// A step normally gets its arrays, runs, and is concluded by the host, so that any PETSc call may follow it.
/// Inside hold() the arrays are got once for many steps, which only launch.
class System {
 public:
  /// `spare` is a work vector, whose contents are kept.
  System(KSP solver, Vec spare);

  /// The preconditioner is `diagonal`, or the identity if that is null, and steps apply it in passing.
  bool folds_preconditioner() const { return folds_preconditioner_; }
  /// Whether the preconditioner does several times the work of the product.
  bool has_long_preconditioner() const {
    return preconditioner_ && matrix_operator_ && preconditioner_->flops() > 3 * matrix_operator_->flops();
  }
  /// Null if hold() may be used, and otherwise why not.
  const char* obstacle(Vec spare) const;
  /// Applies the preconditioner, and removes the null space as PETSc does.
  void precondition(Vec in, Vec out);

  /// `make` is given the Arrays and returns the step. `flops` are for one row.
  template <class State, class Make>
  void pass(State& state, const Uses& uses, int flops, const Make& make) {
    using Step = decltype(make(Arrays{}));
    run<Step, false>(state, uses, flops, make, [](Operation& operation, const Steered<Step>& step, const Arrays&) {
      operation.run(Pass<Step>{step});
    });
  }

  /// A step on the product of the matrix with `in`, preconditioned through `temporary` if there is one. The first of
  /// `uses` is the Vec that holds the product where it cannot go straight to the step.
  template <class State, class Make>
  void product(State& state, Vec in, Vec temporary, Uses uses, int flops, const Make& make) {
    using Step = decltype(make(Arrays{}));
    if (state.coefficients.stopped) return;
    if (temporary || !fuses_product(in, uses)) {
      multiply(in, temporary ? temporary : uses[0].vec);
      if (temporary) precondition(temporary, uses[0].vec);
      uses[0].access = Access::update;
      return pass(state, uses, flops, [&](const Arrays& arrays) { return AfterProduct<Step>{make(arrays)}; });
    }
    uses.push_back(reads(in));
    run<Step, true>(
        state, uses, flops, make, [&](Operation& operation, const Steered<Step>& step, const Arrays& arrays) {
          flops_ += matrix_operator_->flops();
          if constexpr (std::is_base_of_v<KrylovCoefficients, typename Step::Coefficients>) {
            if (held_ && held_->matrix)
              return operation.run(ColumnsProduct<Step>{step, *held_->matrix, arrays.back(), step.columns.stride});
          }
          (held_ ? matrix_operator_->bound() : matrix_operator_->on_device(operation)).multiply(arrays.back(), step);
        });
  }

  /// Runs `steps` with these Vecs and the operators at hand on the device, and waits at most once.
  void hold(const Uses& uses, const std::function<void()>& steps);

  /// The next step is the last of the hold(), so its signal can stand for the wait.
  void end_with_next_step() {
    if (held_) held_->ending = true;
  }

  KSP const ksp;  // NOLINT(misc-misplaced-const): the handle is what never changes
  const std::size_t size;
  Vec diagonal = nullptr;

 protected:
  struct Held {
    Operation& operation;
    BuiltIn built_in = {};         ///< By the operators, into their launches.
    void* device_state = nullptr;  ///< Set while a graph is recorded, whose steps conclude themselves.
    bool ending = false;
    StepColumns columns = {};
    std::optional<RowsForColumns> matrix = std::nullopt;  ///< Set if the Vecs hold several systems.
  };

  Arrays held_arrays(const Uses& uses) const;

  std::optional<Held> held_;
  std::optional<MatrixOperator> matrix_operator_;
  double flops_ = 0;
  /// Set if the Vecs of a hold() have several systems, with the bytes from one's State to the next.
  std::optional<StepColumns> columns_;
  std::size_t state_bytes_ = 0;

 private:
  static constexpr std::size_t most_rows_to_signal = 1 << 22;

  /// The operators that are applied on their own, where there are such.
  std::array<Recordable*, 2> unfolded() const;
  Uses with_operators(Uses uses) const;
  bool fuses_product(Vec in, const Uses& uses) const;
  void multiply(Vec in, Vec out);
  void apply(const Recordable& recordable, Vec in, Vec out);

  template <class Step, bool takes_product, class State, class Make, class Launch>
  void run(State& state, const Uses& uses, int flops, const Make& make, const Launch& launch_step) {
    if (state.coefficients.stopped) return;
    Mailbox& mailbox = context().mailbox;
    auto* const partial_sums = static_cast<Scalar*>(mailbox.partial_results());
    flops_ += static_cast<double>(flops) * static_cast<double>(size);
    if (held_) {
      const Arrays arrays = held_arrays(uses);
      const bool signals = held_->ending && held_->operation.awaits_reading() && size <= most_rows_to_signal;
      return launch_step(held_->operation,
                         {make(arrays), state.coefficients, static_cast<State*>(held_->device_state),
                          signals ? mailbox.next_signal() : mailbox.silent(), partial_sums, nullptr, held_->columns},
                         arrays);
    }

    const QuietArithmetic quiet;
    Operation operation("KSPSolve", uses.data(), uses.size(),
                        takes_product ? std::optional(Side::device) : std::nullopt);
    Arrays arrays(uses.size());
    for (std::size_t k = 0; k < uses.size(); ++k) arrays[k] = operation.array(k);
    const Step step = make(arrays);
    typename Step::Sums sums{};
    if (operation.side() == Side::host) {
      if constexpr (!takes_product) visit_rows(step, state.coefficients, sums);
    } else if (size > 0) {
      launch_step(operation,
                  {step, state.coefficients, nullptr, Step::width > 0 ? mailbox.next_signal() : Signal{}, partial_sums},
                  arrays);
      if (Step::width > 0) mailbox.receive(sums.at, step.count());
    }
    operation.finish(std::exchange(flops_, 0));
    if constexpr (Step::width > 0) {
      if (parallel_) call_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.at, step.count(), MPIU_SCALAR, MPIU_SUM, comm_of(ksp)));
      step.conclusion()(state, sums.at);
    }
  }

  Mat matrix_ = nullptr;
  MatNullSpace null_space_ = nullptr;
  std::unique_ptr<Recordable> preconditioner_, removal_;  ///< Each is null if it cannot be recorded.
  bool parallel_;
  bool folds_preconditioner_ = false;
};

}  // namespace cudamanaged
