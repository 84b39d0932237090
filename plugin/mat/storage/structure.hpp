// Gives a matrix a pattern that we have worked out. PETSc keeps its own copy of every pattern on the host.
#pragma once

#include "mat/storage/parts.hpp"
#include "vec/coo_plan.hpp"

namespace cudamanaged {

/// Leaves the matrix assembled, with zeros, and with `diagonal` on the device for its first product.
/// `off_diagonal` has global columns, and is for a parallel matrix. BAIJ's patterns are those of its blocks.
/// Collective.
void set_pattern(Mat mat, const DeviceCsr& diagonal, const OwnedCsr& off_diagonal = {});

/// A matrix's pattern as a list of coordinates, with the maps that assemble its values from such a list.
class CooStructure {
 public:
  /// Sets the matrix's pattern, unless there is an error. Collective.
  CooStructure(Mat mat, const Coordinates& given);
  ~CooStructure();
  CooStructure(const CooStructure&) = delete;
  CooStructure& operator=(const CooStructure&) = delete;
  /// Tells ours from what another type has attached under the same name.
  static bool is_one(const void* address);

  /// An error on every rank if the pattern has changed since. Collective.
  void require_same_pattern(const Parts& parts) const;
  /// On this rank.
  bool has_same_pattern(const Parts& parts) const;
  std::size_t count() const { return plan_.own_count(); }
  void assemble(Edit& edit, const Parts& parts, const Scalar* values, bool add);
  /// Assembles COO values into a matrix that has since become plain, or another subtype of its parent. Collective.
  void assemble_plain(const char* name, Mat mat, const Scalar* values, bool add);

 private:
  void require_checksums(Mat mat, const std::vector<std::size_t>& checksums) const;

  CooPlan plan_;
  std::vector<std::size_t> checksums_;
};

}  // namespace cudamanaged
