#pragma once

#include <tuple>

#include "exec/operation.hpp"
#include "kernels/dense/panel.hpp"
#include "mat/storage/pattern.hpp"
#include "mat/storage/state.hpp"

namespace cudamanaged {

/// The device's view of a sequential matrix.
///
/// PETSc changes the pattern and the values without telling us, so each use starts with catch_up(). Much of PETSc also
/// reads and writes the values unasked, so no kernel on values that the host can reach outlasts a call.
class SeqMatrix final : public MatState {
 public:
  static SeqMatrix& of(Mat mat) { return find_or_make<SeqMatrix>(mat); }
  static void require_countable(PetscInt rows, PetscInt columns, std::size_t entries);
  SeqMatrix& catch_up();

  Mat mat() const { return mat_; }
  /// The pattern of the blocks, which have size 1 in AIJ. The same goes for extents(), rows() and device_indices().
  const Csr& csr() const { return csr_; }
  std::int32_t block() const { return block_; }
  /// The values.
  std::size_t entries() const { return static_cast<std::size_t>(csr_.entries()) * block_ * block_; }
  /// The entries as of the latest catch_up(). Unlike entries(), it reads none of PETSc's arrays.
  std::size_t known_entries() const { return pattern_key_ ? std::get<5>(*pattern_key_) : 0; }
  const std::shared_ptr<Pattern>& pattern() const { return pattern_; }
  void share_pattern(const SeqMatrix& twin) {
    pattern_ = twin.pattern_;
    is_pattern_given_ = !pattern_key_;
  }
  DeviceRows extents(Side side) const { return pattern_->extents(csr_, side); }
  DeviceRows rows(Side side) const { return pattern_->rows(csr_, side); }
  HostRows host_rows() const { return {csr_, block_}; }
  ValueRows value_extents(Side side) const { return {{extents(side), block_}}; }
  ValueRows value_rows(Side side) const { return {{rows(side), block_}}; }
  const DeviceCsr& device_indices() const { return pattern_->indices(csr_); }
  const std::int32_t* diagonal(Side side) const { return pattern_->diagonal(csr_, side); }
  bool has_whole_diagonal() const { return pattern_->has_whole_diagonal(csr_); }

  // The values, on the operation's side.
  const Scalar* read(Operation& operation);
  Scalar* write(Operation& operation, Access access = Access::update);
  /// Gets the values as read() or write() would, for a use that launches no kernel of ours.
  Scalar* reach(Operation& operation, Access access);
  /// Tells PETSc of new values, and refreshes a host copy that cannot wait. The writing operation must have finished.
  void publish(const char* operation);

  // The user's access to the values, for host code and kernels alike. While they are lent, our own use is an error.
  Scalar* lend(const char* function, Access access);
  void take_back(const char* function, Access access);
  /// True if the values are in the user's ordinary memory, so that kernels must use a device copy.
  bool values_on_heap() const;
  /// The program has got a pointer to the values.
  void note_kept_values();
  /// Whether an edit on the device would have to copy the values back at once.
  bool has_kept_host_copy() const { return kept_ && !values_->one_address(); }
  /// As of the latest use.
  bool has_values_only_on_device() const { return values_ && values_->is_only_on_device(); }
  bool is_hosts_to_overwrite() const { return values_->is_hosts_to_overwrite(); }

  /// The matrix as a product takes it. A transpose has a private copy of the values, which follows the matrix's.
  /// A small result of a matrix product has such a copy too, which spares each use of a coarse level its wait.
  DeviceMatrix<Scalar> multiplier(Operation& operation, bool transposed);
  void multiply(Operation& operation, const Scalar* x, const AddToBase& result, bool transposed, bool is_last_kernel);
  /// The matrix as a product with several columns takes it. Nothing if its rows suit that badly.
  std::optional<RowsForColumns> rows_for_columns(Operation& operation, bool transposed);
  /// y = A x, on the device.
  void multiply(Operation& operation, const Panel& x, const Panel& y, bool transposed);

  /// Brings the values to the host, where PETSc is about to work on them.
  void before_host_use(const char* operation, bool sparse);
  /// The host is about to overwrite all the values, so before_host_use() need not fetch them.
  void discard_values();
  /// Declares, after before_host_use(), that PETSc will write the values. That spares the guard a fault.
  void before_host_write();
  /// Declares, after write(), that the operation leaves only zeros. A host that fills them in next need not fetch them.
  void note_zeroed();
  /// Ends a run of MatSetValues() calls, if there is one. Returns whether there was.
  bool end_fill();
  /// PETSc is about to raise the state for an assembly that brought no entries.
  void expect_empty_assembly();
  /// Grows whenever the values may have changed.
  std::uint64_t version() const { return version_; }
  /// Sets whether the values come from our own products and edits alone, with no request from the user.
  void set_only_ours(bool only_ours) { only_ours_ = only_ours; }
  /// PETSc is about to raise the nonzero state of a pattern that we have just set.
  void expect_same_pattern() { expects_same_pattern_ = true; }
  /// Drops all that is known of the arrays, which PETSc has replaced.
  void forget_arrays();

  std::optional<Array<Scalar>> stored_values;  ///< From MatStoreValues().
  /// For SOR in the rows' own order, and by colours.
  std::array<std::shared_ptr<class Relaxation>, 2> relaxations;

 private:
  using PatternKey = std::tuple<PetscObjectState, const PetscInt*, const PetscInt*, PetscInt, PetscInt, std::size_t>;

  struct Copy {
    std::optional<DeviceMatrix<Scalar>> matrix;
    bool current = false;
  };

  /// True if neither PETSc's host code nor the user can reach the copy of the values that kernels use.
  bool device_values_are_private() const { return values_->has_private_device_copy(); }
  void require_restored(Access access) const;
  void note_new_values() {
    copies_[0].current = copies_[1].current = false;
    ++version_;
  }
  Visit visit(Side side, Access access, const char* reason = "matrix values") const {
    return {side, access, 0, entries() * sizeof(Scalar), reason};
  }

  Csr csr_{};
  std::int32_t block_ = 1;
  std::optional<PatternKey> pattern_key_;
  std::shared_ptr<Pattern> pattern_;
  std::shared_ptr<Buffer> values_;
  std::array<Copy, 2> copies_;  ///< In their own order, and transposed.
  std::uint64_t version_ = 0;
  bool only_ours_ = false;
  bool expects_same_pattern_ = false;
  bool is_pattern_given_ = false;  ///< Before the first catch_up(), which then need not look for an equal one.
  std::optional<Access> kept_;     ///< What the program may do to the values whenever it has control.
  PutOffWaits::Watch kept_watch_;
  bool has_stale_inverses_ = false;  ///< Those that PETSc keeps of BAIJ's diagonal blocks.
  int reads_out_ = 0;
  bool write_out_ = false;
};

}  // namespace cudamanaged
