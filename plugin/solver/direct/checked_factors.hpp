// Complete factors from cuDSS. That pivots only within a supernode and replaces small pivots, so no result is trusted:
// each is checked against the matrix, and refined (Higham, Accuracy and Stability of Numerical Algorithms, ch. 12).
#pragma once

#include <optional>
#include "kernels/sparse/keyed_entries.hpp"
#include "solver/builder.hpp"
#include "solver/direct/cudss_solver.hpp"

namespace cudamanaged {

/// Each call throws a Refusal if it cannot give an accurate result, and so do all later ones.
class CheckedFactors {
 public:
  struct Kind {
    bool is_symmetric = false;  ///< Only the upper triangle is read.
    bool is_hermitian = false;
    bool must_be_positive = false;
  };

  /// Requires a loaded library. The pattern is square.
  CheckedFactors(const Engine& engine, const DeviceCsr& pattern, Kind kind);

  /// Keeps a copy of the values. The first call reorders.
  void factor(const Scalar* values);
  /// The solve, which waits for the device, and so cannot be recorded. This must outlive the result.
  OperatorPtr solver(bool transposed);
  bool has_refused() const { return refusal_.has_value(); }
  std::int64_t entries() const { return entries_; }

 private:
  template <class Work>
  void unless_refused(const Work& work);
  template <class Body>
  Real reduce(const Body& body) const;
  Real largest_of(const Scalar* entries) const;
  void require_regular(int perturbed_pivots);
  void solve(Gate* gate, const Scalar* b, Scalar* x, bool transposed);

  Engine engine_;
  Kind kind_;
  std::size_t given_entries_, rows_;
  RearrangedPattern pattern_;
  std::optional<RearrangedPattern> transposed_;
  Array<Scalar> values_, right_side_, correction_, solution_;
  std::unique_ptr<CudssSolver> library_;
  std::int64_t entries_ = 0;
  std::optional<Refusal> refusal_;
};

}  // namespace cudamanaged
