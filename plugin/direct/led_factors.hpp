#pragma once

#include <optional>
#include "gather/led_vectors.hpp"
#include "solver/direct/checked_factors.hpp"

namespace cudamanaged {

/// Checked factors on the leader, of a matrix whose rows are its group's. Each call is collective, and throws a Refusal
/// on all ranks or on none.
class LedFactors {
 public:
  /// The matrix is one of ours on one rank, or one that HostMatrix takes.
  LedFactors(Mat mat, CheckedFactors::Kind kind) : group_(Group::of(comm_of(mat))), kind_(kind) {}

  /// The pattern is that of the first call.
  void factor(Mat mat);
  void solve(Vec b, Vec x, bool transposed);
  /// For the leader, on the joined vectors.
  Prepare solver(bool transposed);
  /// For the leader alone, a copy of the whole matrix.
  OwnedMat download() const;
  std::int64_t entries() const { return entries_; }

 private:
  std::shared_ptr<Group> group_;
  CheckedFactors::Kind kind_;
  JoinedMatrix matrix_;
  std::optional<LedVectors> vectors_;
  std::shared_ptr<CheckedFactors> factors_;
  std::int64_t entries_ = 0;
  bool has_pattern_ = false;
};

}  // namespace cudamanaged
