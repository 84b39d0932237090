// What a description is built into: operators that are applied by launches alone, so that a graph can hold them.
#pragma once

#include <cstring>
#include <functional>
#include <optional>

#include "kernels/core/columns.hpp"
#include "kernels/spmv/blend.hpp"
#include "kernels/spmv/device_matrix.hpp"

namespace cudamanaged {

/// Where launches go.
struct Engine {
  const DevicePtr& device;
  Mailbox& mailbox;

  /// Queues a step that is steered by a state in the device's memory, or by none. Given `totals`, its sums go there.
  template <class Step>
  void run(typename Step::State* state, const Step& step, Scalar* totals = nullptr) const {
    if (step.size > 0) launch(device->queue, Pass<Step>{steered(state, step, totals)});
  }
  template <class Step>
  Steered<Step> steered(typename Step::State* state, const Step& step, Scalar* totals = nullptr) const {
    return {step, {}, state, mailbox.silent(), static_cast<Scalar*>(mailbox.partial_results()), totals};
  }
  /// A null `from` is zeros.
  void copy(Gate* gate, std::size_t size, const Scalar* from, Scalar* to) const {
    if (from != to) run(gate, Combine{{{}, size, to, {0, 1}, from}});
  }
};

/// The addresses and numbers that some launches have built in. A graph is recorded again when any of them changes.
class BuiltIn {
 public:
  template <class... T>
  void add(T... values) {
    (add_one(values), ...);
  }
  bool operator!=(const BuiltIn& other) const { return words_ != other.words_; }

  bool waits_for_device = false;  ///< Some operator does, so no graph can hold them.

 private:
  template <class T>
  void add_one(T value) {
    if constexpr (std::is_pointer_v<T>) {
      words_.push_back(reinterpret_cast<std::uintptr_t>(value));
    } else {
      static_assert(sizeof(value) <= sizeof(std::uint64_t));
      std::memcpy(&words_.emplace_back(), &value, sizeof(value));
    }
  }

  std::vector<std::uint64_t> words_;
};

/// An operator for the length of one operation, or of the graphs that were recorded in it.
///
/// Its calls queue kernels, and make no other call of the runtime unless BuiltIn says so. Once the gate is shut, those
/// change nothing but the operator's own scratch. The gate is in the device's memory, or null. An input is apart from
/// the result.
class Operator {
 public:
  Operator(const Engine& launches_to, std::size_t result_size, double flops_each)
      : engine(launches_to), rows(result_size), flops(flops_each) {}
  virtual ~Operator() = default;

  /// y = M x
  virtual void apply(Gate* gate, const Scalar* x, Scalar* y) const = 0;
  /// The same for up to the columns that it was built for. A column whose gate is shut may be left with any y.
  virtual void apply_to_columns(const Columns& columns) const {
    for (int k = 0; k < columns.count; ++k) apply(columns.gate(k), columns.only(k).x, columns.only(k).y);
  }
  /// A solve from a guess, which may be x, and is null for zero. An operator that does not iterate ignores the guess.
  virtual void improve(Gate* gate, const Scalar* b, const Scalar* /*guess*/, Scalar* x) const { apply(gate, b, x); }
  /// Hands M v to the blend. `room` takes M v unless blends_in_passing().
  virtual void blend(Gate* gate, const Scalar* v, const Blend& blend, Scalar* room) const {
    apply(gate, v, room);
    engine.run(gate, Combine{blend, room});
  }

  virtual bool blends_in_passing() const { return false; }
  /// Whether x may be y.
  virtual bool works_in_place() const { return false; }
  /// The factors of an operator that multiplies entry by entry, which a step can then do in passing. Null factors
  /// are 1.
  virtual std::optional<const Scalar*> diagonal() const { return std::nullopt; }
  /// Null unless the operator is a matrix whose rows can go straight to any step.
  virtual const DeviceMatrix<Scalar>* matrix() const { return nullptr; }

  const Engine engine;
  const std::size_t rows;
  const double flops;  ///< Of one application.
};

using OperatorPtr = std::shared_ptr<const Operator>;

/// An operator that is nothing but some launches.
OperatorPtr operator_of(const Engine& engine, std::size_t rows, double flops,
                        std::function<void(const Columns&)> launches);
/// Null factors are all 1.
OperatorPtr scaling_by(const Engine& engine, std::size_t rows, const Scalar* factors);
/// `room` has a place for each row if needs_room().
OperatorPtr product_with(const Engine& engine, DeviceMatrix<Scalar> matrix, Scalar* room);
/// Whether a product's own kernel cannot stand behind a gate, as with very long or mostly empty rows.
inline bool needs_room(const SpmvPlan& plan) { return !plan.takes_any_step() && !plan.has_blocks(); }
/// y = second (first x). `room` takes first x, and may be null if the second works in place.
OperatorPtr chain_of(OperatorPtr first, OperatorPtr second, Scalar* room);

}  // namespace cudamanaged
