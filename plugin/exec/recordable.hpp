#pragma once

#include <cstring>

#include "exec/operation.hpp"
#include "kernels/core/columns.hpp"
#include "kernels/core/step.hpp"

namespace cudamanaged {

/// The addresses and numbers that some launches have built in. A graph is recorded again when any of them changes.
class BuiltIn {
 public:
  template <class... T>
  void add(T... values) {
    (add_one(values), ...);
  }
  bool operator!=(const BuiltIn& other) const { return words_ != other.words_; }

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

/// A linear operator on one rank that is applied by launches alone, so that a graph can hold it. Matrices,
/// preconditioners and null spaces offer one, for the length of a solve.
class Recordable {
 public:
  virtual ~Recordable() = default;

  /// The Vecs that apply() uses. The caller makes them operands of the operation that it binds.
  virtual Uses uses() const { return {}; }
  /// Gets the operator's arrays, on the device. Adds everything that apply() builds into its launches.
  virtual void bind(Operation& operation, BuiltIn& built_in) = 0;
  /// Queues y = M x, and makes no other call of the runtime. Once `gate` is shut, the kernels change nothing
  /// but the operator's own scratch. The gate is in device memory, or null.
  virtual void apply(Gate* gate, const Scalar* x, Scalar* y) const = 0;
  /// Comes after bind(), before apply_to_columns() with up to so many.
  virtual void make_room(int /*columns*/, BuiltIn&) {}
  /// apply() for each column, where x is apart from y. A column whose gate is shut may be left with any y.
  virtual void apply_to_columns(const Columns& columns) const {
    for (int k = 0; k < columns.count; ++k) apply(columns.gate(k), columns.only(k).x, columns.only(k).y);
  }
  /// The flops of one apply().
  virtual double flops() const = 0;

  /// The factors of an operator that multiplies entry by entry, which a step can then do in passing. They are a null
  /// Vec for the identity.
  virtual std::optional<Vec> diagonal() const { return std::nullopt; }
};

/// Appends the uses of an operator, which may be null.
inline void add_uses(Uses& uses, const Recordable* recordable) {
  const Uses more = recordable ? recordable->uses() : Uses();
  uses.insert(uses.end(), more.begin(), more.end());
}

/// y = M x on the device, as an operation of its own.
inline void apply_once(const char* name, Recordable& recordable, Vec x, Vec y) {
  call(VecSetErrorIfLocked(y, 3));
  Uses uses{revisits(reads(x)), revisits(writes(y))};
  add_uses(uses, &recordable);
  Operation operation(name, uses.data(), uses.size(), Side::device);
  BuiltIn unused;
  recordable.bind(operation, unused);
  recordable.apply(nullptr, operation.array(0), operation.array(1));
  operation.finish(recordable.flops());
}

/// A number that is never given again, for an operator whose addresses a later one might come to have.
inline std::uintptr_t next_serial_number() {
  static std::uintptr_t latest = 0;
  return ++latest;
}

/// Queues a step of an operator's, behind a gate. Sums go to `totals`.
template <class Step>
void launch_gated(Gate* gate, const Step& step, Scalar* totals = nullptr) {
  Context& shared = context();
  auto* const partial_sums = static_cast<Scalar*>(shared.mailbox.partial_results());
  if (step.size > 0)
    launch(shared.device->queue, Pass<Step>{{step, {}, gate, shared.mailbox.silent(), partial_sums, totals}});
}

}  // namespace cudamanaged
