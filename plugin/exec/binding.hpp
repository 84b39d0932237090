// How the operators of the layer `solver` meet Vecs.
#pragma once

#include <functional>

#include "exec/operation.hpp"
#include "solver/operator.hpp"

namespace cudamanaged {

inline Engine engine() { return {context().device, context().mailbox}; }

/// The operation that is about to apply an operator, on the device.
struct Binding {
  Operation& operation;
  BuiltIn& built_in;
  int columns = 1;  ///< The most that the operator is applied to at once.
};

/// Gets an operator's arrays, and notes all that its launches have built in.
using Prepare = std::function<OperatorPtr(const Binding&)>;

/// y = M x as an operation of its own. `uses` are the Vecs that the operator reads.
inline void apply_once(const char* name, const Prepare& prepare, Vec x, Vec y, Uses uses = {},
                       bool y_is_guess = false) {
  call(VecSetErrorIfLocked(y, 3));
  uses.insert(uses.begin(), {revisits(reads(x)), revisits(y_is_guess ? updates(y) : writes(y))});
  Operation operation(name, uses.data(), uses.size(), Side::device);
  BuiltIn unused;
  const OperatorPtr bound = prepare({operation, unused});
  bound->improve(nullptr, operation.array(0), y_is_guess ? operation.array(1) : nullptr, operation.array(1));
  operation.finish(bound->flops);
}

}  // namespace cudamanaged
