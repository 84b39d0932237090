// What multigrid works out from the values of each row.
#pragma once

#include <limits>

#include "kernels/amg/for_rows.hpp"
#include "kernels/core/atomics.hpp"

namespace cudamanaged {

/// What a set-up learns of the rows. Any nonzero value of a flag means yes.
struct RowFindings {
  // The rows that the method cannot treat.
  std::int32_t missing_diagonal = 0;
  std::int32_t zero_diagonal = 0;
  std::int32_t not_finite = 0;

  std::int32_t has_skew = 0;              ///< The matrix is not symmetric.
  std::int32_t needs_full_precision = 0;  ///< See Stiffness.
  std::int32_t has_stale_aggregates = 0;  ///< They were chosen for values that were too unlike these.
  std::int32_t drift = 0;                 ///< The share of rows whose strong entries have changed, in `whole_level`s.
  std::int32_t stretched_samples = 0;  ///< Of one row in every `sampled`, those that look like a stretched element's.

  static constexpr std::int32_t sampled = 61;
  static constexpr std::int32_t whole_level = 1 << 26;

  bool has_fault() const { return missing_diagonal > 0 || zero_diagonal > 0 || not_finite > 0; }
  bool is_stale() const { return has_stale_aggregates != 0 || drift > whole_level / 50; }
};

/// A vector's stiffness is its energy over its *mass*, which weighs its squares by the finest level's diagonal. A
/// coarse row or a pivot is a sum of terms that are as large as its mass, so the stiffness tells how many of its digits
/// are real.
struct Stiffness {
  /// Up to this, the energy is rounding error and the vector is a null vector. To divide by it would swamp a cycle's
  /// result with noise, and a solver that measures that result would see convergence where there is none.
  static constexpr Real of_noise = (sizeof(Real) == sizeof(float) ? 8 : 256) * std::numeric_limits<Real>::epsilon();
  /// Below this, the rounding of a cycle's matrices to single precision does the same.
  static constexpr Real least_for_single = 1e-8;

  /// Returns whether the energy is more than noise, and notes if it needs full precision.
  CUDAMANAGED_INLINE static bool judge(Real energy, Real mass, RowFindings* findings) {
    if (energy <= of_noise * mass) return false;
    if (energy < least_for_single * mass) findings->needs_full_precision = 1;
    return true;
  }
};

inline constexpr Real no_strong_entry = std::numeric_limits<Real>::infinity();

/// Finds each row's scale: one over the square root of its weight, which is its diagonal entry, or half the sum of its
/// magnitudes if that is more. So no eigenvalue of the scaled matrix exceeds 2.
///
/// The weight grows with the row's skewness. That keeps the complex eigenvalues of convection where the smoother damps
/// them, and smooths the interpolation less there.
struct WeighRows : OverRows {
  struct Value {
    Real sum = 0;
    Real skew = 0;
    Real diagonal = 0;
    Real least = 0, most = 0;  ///< Of the other entries.
    int diagonals = 0;
    Real least_kept = no_strong_entry, most_kept = -no_strong_entry;  ///< Of those that were strong.
    Real positive = 0;                                                ///< The sum of the other entries that are.
  };

  /// A row whose other entries add up to less than this share of its diagonal is left to the smoother.
  static constexpr Real least_coupling = 0.1;
  /// So is a longer row, which would tie most of the coarse level together.
  static constexpr std::int32_t most_entries = 4096;
  /// So is a row whose strongest entry is less than this share of its largest. It would pin down the aggregate that it
  /// joins.
  static constexpr Real least_pull = 0.01;

  /// The most that entries of the diagonal's sign can raise the threshold to.
  static constexpr Real most_threshold = 0.7;

  /// Less than this share of a row is too little to look for on coarser levels.
  static constexpr Real least_skew = 1e-4;

  bool may_be_skew;
  bool is_finest;      ///< Its scales take the sign of the diagonal, and its faults are counted.
  const Real* masses;  ///< Null on the finest level.
  Real* scales;        ///< Zero for a row of zeros, or of noise.
  RowFindings* findings;
  Real threshold = 0;
  bool counts_either_sign = false;  ///< Otherwise only an entry of the opposite sign to the diagonal can be strong.
  Real* cuts = nullptr;             ///< If given, gets the size from which an entry of the row is strong.
  const std::uint8_t* was_strong =
      nullptr;  ///< If given, the row is compared with the one that the aggregates are for.
  bool may_be_stretched = true;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const Entry at = entry(row, k);
    if (at.column == row.index) return {magnitude(at.value), 0, at.value, 0, 0, 1};
    const Real skew = may_be_skew && at.column >= 0 ? magnitude(at.value - mirror_image(row.index, at.column, k)) : 0;
    Value value{magnitude(at.value), std::fmin(skew, magnitude(at.value)), 0, at.value, at.value, 0};
    value.positive = std::fmax(at.value, Real(0));
    if (was_strong && was_strong[at.number] != 0)
      value.least_kept = value.most_kept = counts_either_sign ? magnitude(at.value) : at.value;
    return value;
  }
  /// Of a row's k-th entry. In a stencil that is the k-th from the end of its row, which spares the search.
  CUDAMANAGED_INLINE Scalar mirror_image(std::int32_t row, std::int32_t column, std::int32_t k) const {
    const DeviceRows& pattern = matrix.own.pattern;
    const std::int32_t begin = pattern.row_start[column];
    const std::int32_t end = pattern.row_start[column + 1];
    if (k < end - begin && pattern.column[end - 1 - k] == row) return matrix.own.values[end - 1 - k];
    const std::int32_t found = DeviceRows::find(pattern.column, begin, end, row);
    return begin < end && pattern.column[found] == row ? matrix.own.values[found] : 0;
  }
  CUDAMANAGED_INLINE static Value combine(const Value& a, const Value& b) {
    return {a.sum + b.sum,
            a.skew + b.skew,
            a.diagonal + b.diagonal,
            std::fmin(a.least, b.least),
            std::fmax(a.most, b.most),
            a.diagonals + b.diagonals,
            std::fmin(a.least_kept, b.least_kept),
            std::fmax(a.most_kept, b.most_kept),
            a.positive + b.positive};
  }
  CUDAMANAGED_INLINE void finish(const Row& row, const Value& all) const {
    const Real diagonal = magnitude(all.diagonal);
    if (is_finest && diagonal == 0)
      atomic_add(all.diagonals == 0 ? &findings->missing_diagonal : &findings->zero_diagonal, 1);
    if (!(all.sum < no_strong_entry)) atomic_add(&findings->not_finite, 1);
    if (all.skew > least_skew * all.sum) findings->has_skew = 1;
    const bool is_negative = is_finest && all.diagonal < 0;
    const Real weight = std::fmax(diagonal, all.sum / 2) + all.skew;
    const bool is_real = all.sum > 0 && (!masses || Stiffness::judge(weight, masses[row.index], findings));
    scales[row.index] = is_real ? (is_negative ? -1 : 1) / std::sqrt(weight) : 0;

    const Real largest = std::fmax(all.most, -all.least);
    const Real strongest = counts_either_sign ? largest : is_negative ? all.most : -all.least;
    const Real coupling =
        is_real && strongest > least_pull * largest && row.length <= most_entries ? all.sum - diagonal : -1;
    // A stretched element spreads its one strong direction over entries of both signs, which cancel for a smooth
    // vector. So the more of a row has the wrong sign, the more is asked of a strong entry.
    const Real negative = all.sum - diagonal - all.positive;
    const bool weighs_signs = may_be_stretched && !counts_either_sign && strongest > 0;
    const Real wrong = !weighs_signs ? 0 : is_negative ? negative / all.positive : all.positive / negative;
    const Real cut = strongest * std::fmax(threshold, std::fmin(Real(1.6) * wrong, most_threshold));
    if (cuts && wrong > Real(0.3) && row.index % RowFindings::sampled == 0) atomic_add(&findings->stretched_samples, 1);
    if (cuts) cuts[row.index] = coupling >= least_coupling * diagonal ? cut : no_strong_entry;
    if (!was_strong || coupling < least_coupling * diagonal) return;
    if (all.least_kept == no_strong_entry)  // The row has no aggregate.
      return note_change(coupling > Real(0.9) * diagonal, coupling > 4 * least_coupling * diagonal);
    const Real weakest_kept = counts_either_sign || is_negative ? all.least_kept : -all.most_kept;
    note_change(250 * weakest_kept < threshold * strongest, 4 * weakest_kept < threshold * strongest);
  }
  /// One aggregate across a jump can stall a solve. Lesser changes matter only if many rows have them.
  CUDAMANAGED_INLINE void note_change(bool is_grave, bool is_notable) const {
    const auto share = static_cast<std::int32_t>(RowFindings::whole_level / size);
    if (is_grave) findings->has_stale_aggregates = 1;
    if (is_notable && !is_grave) atomic_add(&findings->drift, share > 0 ? share : 1);
  }
  std::vector<Operand> operands() const {
    return operands_with({reading(masses, size), writing(scales, size), writing_exactly(findings, 1),
                          writing(cuts, size), reading(was_strong, matrix.entries())});
  }
};

/// Adds the rows' masses to those of their aggregates, which start as zero. The order of the sums varies, which does no
/// harm, since a mass only enters comparisons.
struct GatherMasses : NoLoad {
  std::size_t size;
  SparseValues basis;
  bool lumps;                   ///< The columns overlap, and their products with each other count too.
  const Real *masses, *scales;  ///< With no masses, the rows' weights serve.
  Real* coarse_masses;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    const std::int32_t begin = basis.pattern.row_start[row];
    const std::int32_t end = basis.pattern.row_start[row + 1];
    const Real mass = masses ? masses[row] : scales[row] == 0 ? 0 : 1 / (scales[row] * scales[row]);
    Real sum = 0;
    for (std::int32_t k = begin; lumps && k < end; ++k) sum += magnitude(basis.values[k]);
    for (std::int32_t k = begin; k < end; ++k) {
      const Real share = magnitude(basis.values[k]) * (lumps ? sum : magnitude(basis.values[k]));
      if (share > 0) atomic_add(coarse_masses + basis.pattern.column[k], share * mass);
    }
  }
  std::vector<Operand> operands() const {
    return joined(basis.pattern.operands(), {reading(basis.values, basis.pattern.entries), reading(masses, size),
                                             reading(scales, size), writing(coarse_masses, basis.pattern.columns)});
  }
};

/// Marks the diagonal entries, and those that reach their row's cut.
struct MarkStrong : OverEachEntry {
  static constexpr std::uint8_t smooths = 1, aggregates = 2;
  /// An entry under this share of its row's weight does not smooth the interpolation. A large aggregate has hundreds of
  /// such beside a layer of small ones, and would tie them all to each other on the next level.
  static constexpr Real least_to_smooth = 0.02;

  const Real *scales, *cuts;
  bool counts_either_sign;
  std::uint8_t* strong;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const Entry at = entry(row, k);
    const Real pull = counts_either_sign ? magnitude(at.value) : scales[row.index] < 0 ? at.value : -at.value;
    const bool is_strong = at.column == row.index || (pull > 0 && pull >= cuts[row.index]);
    const bool is_large = at.column == row.index || pull * scales[row.index] * scales[row.index] >= least_to_smooth;
    strong[at.number] = !is_strong ? 0 : is_large ? aggregates | smooths : aggregates;
    return {};
  }
  std::vector<Operand> operands() const {
    return operands_with({reading(scales, size), reading(cuts, size), writing(strong, matrix.entries())});
  }
};

/// The filtered matrix has the entries that smooth, and the others added to its diagonal, which keeps the rows' sums.
/// This finds its diagonal, and each row's step: omega over its weight, or more where the filter has made it lighter.
struct WeighFiltered : OverRows {
  struct Value {
    Real diagonal = 0, dropped = 0, kept_sum = 0, dropped_sum = 0;
  };

  const Real* scales;
  const std::uint8_t* strong;  ///< Null if all entries smooth.
  Real omega,
      omega_at_bound;  ///< For the matrix's largest eigenvalue, and for the most that the filtered one's can be.
  Real *diagonals, *steps;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const Entry at = entry(row, k);
    if (at.column == row.index) return {at.value};
    const bool is_kept = !strong || (strong[at.number] & MarkStrong::smooths) != 0;
    return is_kept ? Value{0, 0, magnitude(at.value)} : Value{0, at.value, 0, magnitude(at.value)};
  }
  CUDAMANAGED_INLINE static Value combine(const Value& a, const Value& b) {
    return {a.diagonal + b.diagonal, a.dropped + b.dropped, a.kept_sum + b.kept_sum, a.dropped_sum + b.dropped_sum};
  }
  CUDAMANAGED_INLINE static Real weight_of(Real diagonal, Real others) {
    return std::fmax(magnitude(diagonal), (magnitude(diagonal) + others) / 2);
  }
  CUDAMANAGED_INLINE void finish(const Row& row, const Value& all) const {
    const Real scale = scales[row.index];
    const Real diagonal = diagonals[row.index] = all.diagonal + all.dropped;
    const Real lost = weight_of(all.diagonal, all.kept_sum + all.dropped_sum) - weight_of(diagonal, all.kept_sum);
    const Real share_left = std::fmax(1 - lost * scale * scale, Real(0.33));
    steps[row.index] = std::fmax(omega, omega_at_bound / share_left) * scale * magnitude(scale);
  }
  std::vector<Operand> operands() const {
    return operands_with(
        {reading(scales, size), reading(strong, matrix.entries()), writing(diagonals, size), writing(steps, size)});
  }
};

/// I - steps F, where F is the filtered matrix.
struct FilteredStep {
  const std::uint8_t* strong;
  const Real *diagonals, *steps;

  CUDAMANAGED_INLINE bool keeps(std::size_t entry) const {
    return !strong || (strong[entry] & MarkStrong::smooths) != 0;
  }
  /// Of an entry that is kept.
  CUDAMANAGED_INLINE Scalar value(std::int32_t row, std::int32_t column, Scalar in_matrix) const {
    return column == row ? 1 - steps[row] * diagonals[row] : -steps[row] * in_matrix;
  }
  std::vector<Operand> operands(std::size_t rows, std::size_t entries) const {
    return {reading(strong, entries), reading(diagonals, rows), reading(steps, rows)};
  }
};

/// The step's values, in the matrix's pattern.
struct FormSmoother : OverEachEntry {
  FilteredStep step;
  Scalar* values;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const Entry at = entry(row, k);
    values[at.number] = step.keeps(at.number) ? step.value(row.index, at.column, at.value) : 0;
    return {};
  }
  std::vector<Operand> operands() const {
    return operands_with(joined(step.operands(size, matrix.entries()), {writing(values, matrix.entries())}));
  }
};

/// The step times a tentative interpolation of ones, with no array for the step. It goes over the result's entries.
struct SmoothOnes : OverEachEntry {
  SparseValues fine;
  FilteredStep step;
  const std::int32_t* aggregates;
  Scalar* values;

  std::size_t mean_length() const { return 3 * OverRows::mean_length(); }  // Each entry takes a pass over a fine row.
  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    constexpr int together = 4;
    const std::int32_t aggregate = matrix.own.pattern.column[row.own_begin + k];
    const std::int32_t last = fine.pattern.row_start[row.index + 1] - 1;
    Scalar sum = 0;
    for (std::int32_t first = fine.pattern.row_start[row.index]; first <= last; first += together) {
      std::int32_t columns[together];
      bool counts[together];
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j) {
        const std::int32_t entry = first + j < last ? first + j : last;
        columns[j] = fine.pattern.column[entry];
        counts[j] = step.keeps(entry) && first + j <= last;
      }
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j) counts[j] = counts[j] && aggregates[columns[j]] == aggregate;
      CUDAMANAGED_UNROLL
      for (int j = 0; j < together; ++j)
        sum += counts[j] ? step.value(row.index, columns[j], fine.values[first + j]) : 0;
    }
    values[row.own_begin + k] = sum;
    return {};
  }
  std::vector<Operand> operands() const {
    const std::size_t entries = fine.pattern.entries;
    return operands_with(
        joined(joined(fine.pattern.operands(), step.operands(size, entries)),
               {reading(fine.values, entries), reading(aggregates, size), writing(values, matrix.entries())}));
  }
};

/// Values that are kept in single precision, or in PETSc's. One of the two is null.
struct KeptValues {
  float* narrow;
  Scalar* wide;

  CUDAMANAGED_INLINE void set(std::size_t k, Scalar value) const {
    if (narrow) narrow[k] = static_cast<float>(value);
    if (wide) wide[k] = value;
  }
  CUDAMANAGED_INLINE Scalar operator[](std::size_t k) const { return narrow ? narrow[k] : wide[k]; }
  /// -cudamanaged_verify compares numbers of PETSc's precision alone.
  std::vector<Operand> operands(std::size_t count, bool written) const {
    return {written ? scratch(narrow, count) : reading(narrow, count),
            written ? writing(wide, count) : reading(wide, count)};
  }
};

/// Scales a level's matrix on both sides, or an interpolation from one level's scaled unknowns to another's.
struct EntryScaling {
  bool is_interpolation;
  const Real *row_scales, *column_scales;
  KeptValues scaled = {};

  CUDAMANAGED_INLINE void set(std::size_t k, std::int32_t row, std::int32_t column, Scalar value) const {
    const Real own = row_scales[row];
    const Real factor = !is_interpolation ? own : own == 0 ? 0 : 1 / magnitude(own);
    scaled.set(k, value * (factor * magnitude(column_scales[column])));
  }
  std::vector<Operand> operands(std::size_t rows, std::size_t columns, std::size_t entries) const {
    return joined({reading(row_scales, rows), reading(column_scales, columns)}, scaled.operands(entries, true));
  }
};

struct ScaleEntries : OverEachEntry {
  EntryScaling scaling;

  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const Entry at = entry(row, k);
    scaling.set(at.number, row.index, at.column, at.value);
    return {};
  }
  std::vector<Operand> operands() const {
    return operands_with(scaling.operands(size, matrix.own.pattern.columns, matrix.entries()));
  }
};

/// Puts values in the order of a transpose. Given scales, each takes the sign of its new column's.
struct TransposeValues {
  std::size_t size;
  KeptValues from, to;
  const std::int32_t* value_index;
  DeviceRows pattern = {};
  const Real* scales = nullptr;

  CUDAMANAGED_INLINE Scalar load(std::size_t k) const {
    return scales && scales[pattern.column[k]] < 0 ? -from[value_index[k]] : from[value_index[k]];
  }
  CUDAMANAGED_INLINE void store(std::size_t k, Scalar value) const { to.set(k, value); }
  std::vector<Operand> operands() const {
    return joined(joined(from.operands(size, false), to.operands(size, true)),
                  joined(pattern.operands(), {reading(value_index, size), reading(scales, pattern.columns)}));
  }
};

}  // namespace cudamanaged
