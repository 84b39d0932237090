#pragma once

#include "mat/storage/halo.hpp"

namespace cudamanaged {

/// An assembled matrix of ours, sequential or parallel, as its one or two parts, all caught up.
class Parts {
 public:
  explicit Parts(Mat whole);

  SeqMatrix* const* begin() const { return parts_.data(); }
  SeqMatrix* const* end() const { return parts_.data() + (halo ? 2 : 1); }
  SeqMatrix& operator[](std::size_t k) const { return *parts_[k]; }
  std::size_t size() const { return halo ? 2 : 1; }
  SeqMatrix& diagonal() const { return *parts_[0]; }
  std::size_t entries() const { return diagonal().entries() + (halo ? parts_[1]->entries() : 0); }
  /// The global index of a part's column.
  PetscInt global_column(std::size_t part, PetscInt column) const {
    return part == 0 ? mat->cmap->rstart + column : halo->ghost_columns()[column];
  }
  /// The host, if the matrix is bound to it, or PETSc is at work there, or the program has the host's copy of the
  /// values.
  Side side_for_edits() const;
  /// Rows and columns are split alike, and no diagonal entry is missing. Collective.
  bool has_whole_diagonal() const;

  Mat mat;
  Halo* halo = nullptr;  ///< Null for a sequential matrix.

 private:
  std::array<SeqMatrix*, 2> parts_{};
};

/// An operation that changes a matrix's values.
class Edit : public Operation {
 public:
  Edit(const char* name, const Parts& parts, std::initializer_list<Use> uses = {},
       std::optional<Side> side = std::nullopt)
      : Operation(name, uses, side ? side : parts.side_for_edits()), parts_(parts) {}

  /// What the PETSc function that called us does next.
  enum class Then { nothing, raises_state, assembles };
  void finish(double flops, Then then = Then::raises_state);

 private:
  const Parts& parts_;
};

}  // namespace cudamanaged
