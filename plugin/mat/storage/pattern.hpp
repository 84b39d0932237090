#pragma once

#include <list>
#include <typeinfo>
#include "kernels/spmv/device_matrix.hpp"
#include "memory/buffer.hpp"
#include "memory/sided.hpp"

namespace cudamanaged {

/// What the device keeps about one sparsity pattern. Each part is built at first use, from the `csr` that the caller
/// passes, so that a matrix and its duplicates can share it.
class Pattern {
 public:
  /// The entries are square blocks of this size.
  explicit Pattern(std::int32_t block = 1) : block_(block) {}

  struct Transposed {
    Transposed(const RearrangedCsr& csr, std::int32_t block);

    std::shared_ptr<DevicePattern> pattern;
    Array<std::int32_t> value_index;
    Array<std::int32_t> row_start;
  };

  /// Another pattern that was found to lie within this one.
  struct Subset {
    std::weak_ptr<Pattern> pattern;
    Side side = Side::device;
    CachedIndices positions;  ///< Where the subset's entries are; empty for an equal pattern.
  };

  std::uint64_t serial_number() const { return serial_number_; }

  /// Takes indices that are on the device already, which spares their upload.
  void adopt(const DeviceCsr& indices);
  /// The pattern on the device, with its product planned.
  const std::shared_ptr<DevicePattern>& planned(const Csr& csr);
  const Transposed& transposed(const Csr& csr);
  DeviceRows transposed_rows(const Csr& csr);
  /// The rows' extents, without their columns.
  DeviceRows extents(const Csr& csr, Side side);
  DeviceRows rows(const Csr& csr, Side side);
  const DeviceCsr& indices(const Csr& csr);
  /// The place of each single row's diagonal value, or -1.
  const std::int32_t* diagonal(const Csr& csr, Side side);
  bool has_whole_diagonal(const Csr& csr);
  std::size_t checksum(const Csr& csr);
  // Copies of PETSc's indices for the user, in the device's kind of memory.
  const Index* shared_row_start(const Csr& csr) {
    return share(shared_row_start_, csr.row_start, csr.rows + std::size_t{1});
  }
  const Index* shared_column(const Csr& csr) { return share(shared_column_, csr.column, csr.entries()); }

  /// Later matrices are likely to have this pattern too.
  void note_recurrence() { recurs_ = true; }
  /// What `make` gives: an analysis of the pattern for one solver. If the pattern recurs, the latest is kept, and
  /// serves the next request with its key once its solver has let go of it.
  template <class Analysis, class Make>
  std::shared_ptr<Analysis> analysis(std::uint64_t key, const Make& make) {
    key ^= typeid(Analysis).hash_code();
    if (analysis_.use_count() == 1 && analysis_key_ == key) return std::static_pointer_cast<Analysis>(analysis_);
    analysis_.reset();
    std::shared_ptr<Analysis> made = make();
    if (recurs_) analysis_ = made;
    analysis_key_ = key;
    return made;
  }

  /// Null unless the other pattern is known to lie within this one.
  const Subset* find_subset(const std::shared_ptr<Pattern>& other, Side side) const;
  /// Forgets the subsets that no matrix has any more, and beyond a few the oldest.
  void add_subset(Subset subset);

 private:
  static const Index* share(std::unique_ptr<Buffer>& copy, const Index* indices, std::size_t count);

  std::vector<std::int32_t> find_diagonal(const Csr& csr) const;

  std::int32_t block_;
  std::uint64_t serial_number_ = next_serial_number();
  std::shared_ptr<DevicePattern> on_device_;
  std::optional<Transposed> transposed_;
  std::list<Subset> subsets_;
  CachedIndices row_start_, column_, diagonal_;
  std::unique_ptr<Buffer> shared_row_start_, shared_column_;
  std::optional<std::size_t> checksum_;
  std::optional<bool> whole_diagonal_;
  bool recurs_ = false;
  std::shared_ptr<void> analysis_;
  std::uint64_t analysis_key_ = 0;
};

}  // namespace cudamanaged
