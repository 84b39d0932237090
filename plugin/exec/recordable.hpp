#pragma once

#include "exec/operation.hpp"
#include "kernels/core/step.hpp"

namespace cudamanaged {

/// A linear operator on one rank that is applied by launches alone, so that a graph can hold it. Matrices,
/// preconditioners and null spaces offer one, for the length of a solve.
class Recordable {
 public:
  using Addresses = std::vector<const void*>;

  virtual ~Recordable() = default;

  /// The Vecs that apply() reads. The caller makes them operands of the operation that it binds.
  virtual Uses uses() const { return {}; }
  /// Gets the operator's arrays, on the device. Appends everything that apply() builds into its launches, so that a
  /// graph is recorded again when any of that changes.
  virtual void bind(Operation& operation, Addresses& built_in) = 0;
  /// Queues y = M x, and makes no other call of the runtime. The kernels do nothing once `gate`, which is in device
  /// memory, is shut.
  virtual void apply(Gate* gate, const Scalar* x, Scalar* y) const = 0;
  /// The flops of one apply().
  virtual double flops() const = 0;

  /// The factors of an operator that multiplies entry by entry, which a step can then do in passing. They are a null
  /// Vec for the identity.
  virtual std::optional<Vec> diagonal() const { return std::nullopt; }
};

/// Queues a step of an operator's, behind a gate. Sums go to `totals`.
template <class Step>
void launch_gated(Gate* gate, const Step& step, Scalar* totals = nullptr) {
  Context& shared = context();
  auto* const partial_sums = static_cast<Scalar*>(shared.mailbox.partial_results());
  if (step.size > 0)
    launch(shared.device->queue, Pass<Step>{{step, {}, gate, shared.mailbox.silent(), partial_sums, totals}});
}

}  // namespace cudamanaged
