#pragma once

#include "exec/operation.hpp"

namespace cudamanaged {

/// Gives a step its operands. The code that makes the step names each Vec once, with what the step does to it.
///
/// That code runs twice: first to list the operands, when every array is null, and then to get their arrays.
class Arrays {
 public:
  explicit Arrays(Uses& listed) : listed_(&listed) {}
  /// `hidden`, like a null Vec, gets a null array.
  Arrays(const Operation& operation, Vec hidden) : operation_(&operation), hidden_(hidden) {}

  const Scalar* read(Vec vec) const { return get(reads(vec)); }
  Scalar* write(Vec vec) const { return get(writes(vec)); }
  Scalar* update(Vec vec) const { return get(updates(vec)); }

  Scalar* get(const Use& use) const {
    if (listed_ && use.vec) listed_->push_back(use);
    return operation_ && use.vec != hidden_ ? operation_->array_of(use.vec) : nullptr;
  }

 private:
  Uses* listed_ = nullptr;
  const Operation* operation_ = nullptr;
  Vec hidden_ = nullptr;
};

}  // namespace cudamanaged
