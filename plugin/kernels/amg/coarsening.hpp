#pragma once

#include <optional>

#include "kernels/amg/row_steps.hpp"

namespace cudamanaged {

/// What a level's matrix maps to nearly zero, and so what the next level must be able to represent.
struct NearNullSpace {
  int block_size = 1;
  int modes = 1;
  Array<Scalar> values = {};  ///< Row by row. Empty for a constant in each component.
  bool is_given = false;      ///< The values are, on some rank.

  /// Only then can a weak entry be moved to the diagonal.
  bool is_one_constant() const { return block_size == 1 && !is_given; }
};

/// Room on the device for kernels to note findings in.
Array<RowFindings> no_findings(const DevicePtr& device);

/// What one rank decides about a level once, and keeps for new values.
struct Coarsening {
  /// Of the interpolation's smoother, over the largest eigenvalue. The usual 4/3 takes up to one iteration in twelve
  /// more.
  static constexpr Real damping = 1.45;

  Coarsening(const DevicePtr& device, const SplitRows& matrix, const Real* scales, const Array<Real>& cuts,
             const NearNullSpace& space);

  /// Whether the level is worth having, from the rows on all ranks.
  static bool pays(std::int64_t rows, std::int64_t coarse_rows) {
    return coarse_rows > 0 && 10 * coarse_rows <= 9 * rows;
  }
  /// The values of the matrix that smooths the tentative interpolation, in the pattern of `matrix`.
  Array<Scalar> smoother(const DevicePtr& device, const SplitRows& matrix, const Real* scales,
                         Real largest_eigenvalue) const;
  /// That matrix times the tentative interpolation, on one rank.
  void smooth(const DevicePtr& device, const SparseValues& matrix, const Real* scales, Real largest_eigenvalue,
              const DeviceRows& interpolation, Scalar* values) const;
  /// The next level's masses, from this one's. Smoothing can shrink the column of a weakly coupled aggregate to nearly
  /// nothing, and the mass follows that if it is given the `smoothed` interpolation.
  Array<Real> gather_masses(const DevicePtr& device, const Real* masses, const Real* scales,
                            const SparseValues* smoothed = nullptr) const;
  std::int32_t coarse_rows() const { return tentative ? tentative->view().columns : 0; }

  /// Null if the smoother keeps every entry.
  const std::uint8_t* kept_by_smoother() const { return drops_weak_entries ? strong.data() : nullptr; }

  Array<std::uint8_t> strong;  ///< MarkStrong's bits.
  bool drops_weak_entries;
  Array<std::int32_t> aggregates;      ///< Of each node.
  std::optional<DeviceCsr> tentative;  ///< Nothing if there is no aggregate.
  Array<Scalar> tentative_values;
  NearNullSpace coarse_space;

 private:
  FilteredStep weigh_step(Queue& queue, const Arena::Scope& room, const SplitRows& matrix, const Real* scales,
                          Real largest_eigenvalue) const;
};

}  // namespace cudamanaged
