#pragma once

#include <deque>

#include "kernels/amg/block_products.hpp"
#include "kernels/amg/cycle_matrix.hpp"

namespace cudamanaged {

struct MultigridSettings {
  Real threshold = 0.25;  ///< An entry is strong if it is at least this share of its row's strongest.
  int degree = 2;         ///< Of the smoother, before the coarse correction and after it.
  bool full_precision = false;
  std::int64_t finest_entries = 0;  ///< On all ranks. Zero until the finest level is known.

  /// A level that is cheap beside the finest gets a higher degree, which saves whole cycles.
  int degree_for(std::int64_t entries) const { return 32 * entries <= finest_entries ? degree + 2 : degree; }

  /// A coarse row has many entries, most of them small, so less is asked of each.
  Real threshold_at(std::size_t depth) const { return depth == 0 ? threshold : Real(0.7) * threshold; }
};

struct LevelSize {
  std::int64_t rows;
  std::int64_t entries;
};

/// Smoothed aggregation on one device. A cycle works on unknowns that are scaled so that each level's entries are
/// about 1.
class Hierarchy {
 public:
  /// `depth` is the number of finer levels that are kept elsewhere.
  Hierarchy(DevicePtr device, Mailbox& mailbox, const MultigridSettings& settings, std::size_t depth)
      : device_(std::move(device)), mailbox_(mailbox), settings_(settings), depth_(depth) {}

  /// Builds the levels, unless the matrix has a fault. It is square, and has entries. The finest level has no masses.
  RowFindings build(std::shared_ptr<DevicePattern> pattern, const Scalar* values, const Real* masses,
                    NearNullSpace space);
  /// Keeps the aggregates and all patterns.
  RowFindings take_values(const Scalar* values, const Real* masses);
  /// As asked, or as some values have needed.
  bool has_full_precision() const { return settings_.full_precision; }

  /// Comes between new values and a transposed cycle.
  void prepare_transposes();
  std::vector<LevelSize> sizes() const;

  /// From a level to the next coarser one.
  struct Transfer {
    Coarsening coarsening;
    std::optional<BlockProducts> by_blocks;
    CycleMatrix interpolation;  ///< Its transpose restricts.
    /// Unless the products are by blocks. Many solvers never get new values, so it is kept only once they have.
    std::optional<DeviceCsr> matrix_times_interpolation = std::nullopt;
  };
  struct Level {
    Level(const DevicePtr& device, CycleMatrix scaled);
    std::size_t size() const { return scales.size(); }

    CycleMatrix matrix;
    Array<Real> scales;
    Array<Scalar> b, x, spare;
    Array<Scalar> result;  ///< Of a cycle from here, unless this is the first level.
    Real largest_eigenvalue = 2;
    bool has_blocks = false;
    Array<std::uint8_t> strong;  ///< If the level was too weakly coupled to coarsen. Otherwise the transfer has them.
    std::optional<Transfer> transfer;
    Array<Scalar> inverse;  ///< Of the coarsest level, if that is small. Otherwise it is only smoothed.
  };

  const std::deque<Level>& levels() const { return levels_; }
  const MultigridSettings& settings() const { return settings_; }

 private:
  /// What one pass down the levels has learnt so far.
  struct Descent {
    NearNullSpace* space;  ///< If given, each level is added on the way.
    Array<RowFindings> findings;
    bool may_be_skew = true;
    bool may_be_stretched = true;  ///< Any coarse level has entries of the wrong sign, which then mean nothing.
    Array<Real> cuts = {};         ///< Of the latest level, for a space.
  };

  /// The numeric phase, with the cycle's values in full precision if they need it.
  RowFindings fill_levels(const Scalar* values, const Real* masses, NearNullSpace* space);
  RowFindings descend(const Scalar* values, const Real* masses, NearNullSpace* space);
  void weigh(std::size_t depth, const Scalar* values, const Real* masses, Descent& descent);
  void add_level(std::shared_ptr<DevicePattern> pattern, int block_size);
  void add_level_below(Level& level, const SparseValues& matrix, Descent& descent);
  Real estimate_eigenvalue(const Level& level);
  /// Returns the values of the next level's matrix, and sets those of the interpolation, both unscaled.
  Array<Scalar> multiply_down(std::size_t depth, const SparseValues& matrix, Scalar* interpolation);

  DevicePtr device_;
  Mailbox& mailbox_;
  MultigridSettings settings_;
  std::size_t depth_;
  std::deque<Level> levels_;
};

}  // namespace cudamanaged
