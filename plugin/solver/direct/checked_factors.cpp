#include "solver/direct/checked_factors.hpp"
#include <limits>
#include "kernels/core/library_call.hpp"
#include "kernels/sweep/backward_error.hpp"
#include "kernels/sweep/square_pattern.hpp"
#include "runtime/quiet_arithmetic.hpp"

namespace cudamanaged {

namespace {

constexpr Real epsilon = std::numeric_limits<Real>::epsilon();
constexpr Real most_backward_error = (is_double ? 2000 : 200) * epsilon;
/// An entry of the solution counts as at least this part of the largest.
constexpr Real least_part = 1e-3;
constexpr int most_refinements = 10;
/// A matrix that magnifies a right-hand side more than this may be singular but for rounding.
constexpr Real most_growth = (is_double ? 1e-5 : 1e-1) / epsilon;

}  // namespace

CheckedFactors::CheckedFactors(const Engine& engine, const DeviceCsr& pattern, Kind kind)
    : engine_(engine),
      kind_(kind),
      given_entries_(pattern.view().entries),
      rows_(pattern.view().rows),
      pattern_(kind.is_symmetric && given_entries_ > 0 ? permute(engine.device, pattern, {}, {}, true)
                                                       : RearrangedPattern{pattern, {}}),
      values_(engine.device, MemoryKind::device, pattern_.pattern.view().entries),
      right_side_(engine.device, MemoryKind::device, rows_),
      correction_(engine.device, MemoryKind::device, rows_),
      solution_(engine.device, MemoryKind::device, rows_) {}

template <class Work>
void CheckedFactors::unless_refused(const Work& work) {
  if (refusal_) throw Refusal{refusal_->reason};
  try {
    const QuietArithmetic quiet;
    work();
  } catch (const Refusal& refusal) {
    refusal_ = refusal;
    library_.reset();
    throw;
  }
}

template <class Body>
Real CheckedFactors::reduce(const Body& body) const {
  return launch_reduce(engine_.device->queue, engine_.mailbox, body).at[0];
}

Real CheckedFactors::largest_of(const Scalar* entries) const {
  return reduce(reduction::MaxNorm{{rows_, entries}, {}});
}

void CheckedFactors::factor(const Scalar* values) {
  unless_refused([&] {
    const DeviceRows& rows = pattern_.pattern.view();
    if (values_.size() == 0) throw Refusal{"the matrix is empty"};
    launch_for_each(engine_.device->queue, LoadMirrored{{},
                                                        values_.size(),
                                                        rows,
                                                        {values, given_entries_, pattern_.value_index.data()},
                                                        kind_.is_hermitian,
                                                        values_.data()});
    if (!std::isfinite(reduce(reduction::MaxNorm{{values_.size(), values_.data()}, {}})))
      throw Refusal{"the matrix has an entry that is not finite"};
    if (!library_) {
      using Type = cudss::Type;
      const Type type = !kind_.is_symmetric  ? Type::general
                        : kind_.is_hermitian ? (kind_.must_be_positive ? Type::hermitian_positive : Type::hermitian)
                        : kind_.must_be_positive && scalar_parts == 1 ? Type::positive
                                                                      : Type::symmetric;
      const bool matches = !kind_.must_be_positive && reduce(WeakDiagonals{{}, rows_, rows, values_.data()}) > 0;
      library_ = std::make_unique<CudssSolver>(
          engine_.device, CudssSolver::Arrays{rows, values_.data(), right_side_.data(), correction_.data()}, type,
          matches);
      library_->analyse();
    }
    require_regular(library_->factor());
    entries_ = library_->factor_entries();
  });
}

// A solve with a singular matrix can have a small backward error, where the program expects to hear of a zero pivot.
void CheckedFactors::require_regular(int perturbed_pivots) {
  Scalar* const pivots = solution_.data();
  if (perturbed_pivots == 0 && library_->get_pivots(pivots) &&
      reduce(SmallEntries{{rows_, pivots}, {}, 10 * std::sqrt(epsilon) * largest_of(pivots)}) == 0)
    return;
  launch_for_each(engine_.device->queue,
                  ProbingRightSide{{}, rows_, pattern_.pattern.view(), values_.data(), right_side_.data()});
  const bool has_empty_row = reduce(SmallEntries{{rows_, right_side_.data()}, {}, 0}) > 0;
  library_->solve(false);
  if (has_empty_row || !(largest_of(correction_.data()) < most_growth))
    throw Refusal{"the matrix is singular, or nearly"};
}

void CheckedFactors::solve(Gate* gate, const Scalar* b, Scalar* x, bool transposed) {
  if (transposed && !transposed_) transposed_ = transpose(engine_.device, pattern_.pattern.view());
  const DeviceRows& rows = (transposed ? transposed_.value() : pattern_).pattern.view();
  const EntryValues values{values_.data(), values_.size(),
                           transposed ? transposed_.value().value_index.data() : nullptr};
  Scalar* const sum = solution_.data();
  engine_.copy(nullptr, rows_, b, right_side_.data());
  Real before = std::numeric_limits<Real>::infinity();
  for (int step = 0;; ++step) {
    library_->solve(transposed);
    engine_.run(nullptr,
                Combine{{{}, rows_, sum, {1, step > 0 ? Real(1) : 0}, step > 0 ? sum : nullptr}, correction_.data()});
    const Real error =
        reduce(BackwardError{{}, rows_, rows, values, b, sum, least_part * largest_of(sum), right_side_.data()});
    if (error <= most_backward_error || !std::isfinite(largest_of(b))) break;
    if (step == most_refinements || !(error < std::exchange(before, error) / 2))
      throw Refusal{"refinement did not make a solve accurate"};
  }
  engine_.copy(gate, rows_, sum, x);
}

OperatorPtr CheckedFactors::solver(bool transposed) {
  unless_refused([] {});
  transposed = transposed && (!kind_.is_symmetric || kind_.is_hermitian);
  const double flops = (kind_.is_symmetric ? 4 : 2) * static_cast<double>(entries_);
  return operator_of(engine_, rows_, flops, [this, transposed](const Columns& columns) {
    for (int k = 0; k < columns.count; ++k)
      unless_refused([&] { solve(columns.gate(k), columns.only(k).x, columns.only(k).y, transposed); });
  });
}

}  // namespace cudamanaged
