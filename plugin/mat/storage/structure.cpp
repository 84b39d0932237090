#include "mat/storage/structure.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "intrusions/assembly_state.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/values.hpp"

namespace cudamanaged {
namespace {

std::vector<PetscInt> row_lengths(std::vector<PetscInt> row_start) {
  std::adjacent_difference(row_start.begin() + 1, row_start.end(), row_start.begin());
  return row_start;
}

/// Hints that a fresh array is about to be filled, which spares page faults.
void advise_huge_pages(void* array, std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{1} << 21;
  if (std::align(huge_page, huge_page, array, bytes)) madvise(array, bytes / huge_page * huge_page, MADV_HUGEPAGE);
}

/// Page faults are most of the cost, so `fill` writes straight into PETSc's array.
template <class Fill>
void set_columns(Mat part, const Fill& fill) {
  const PetscInt* row_start = nullptr;
  const PetscInt* column = nullptr;
  call(MatSeqAIJGetCSRAndMemType(part, &row_start, &column, nullptr, nullptr));
  advise_huge_pages(const_cast<PetscInt*>(column), row_start[part->rmap->n] * sizeof(PetscInt));
  fill(const_cast<PetscInt*>(column));
  if (column) call(MatSeqAIJSetColumnIndices(part, const_cast<PetscInt*>(column)));
  move_values(part, OldValues::discard);
  ++part->nonzerostate;
}

/// Never destroyed: a leaked matrix may be freed at exit.
std::set<const void*>& structures() {
  static auto& all = *new std::set<const void*>;
  return all;
}

std::vector<std::size_t> checksums_of(const Parts& parts) {
  std::vector<std::size_t> checksums;
  for (const SeqMatrix* part : parts) checksums.push_back(part->pattern()->checksum(part->csr()));
  return checksums;
}

/// The entries in other ranks' columns. They are few, so the host picks them out.
class OffDiagonalEntries {
 public:
  OffDiagonalEntries(Mat mat, const CooPlan& plan, const Coordinates& given) : rows_(mat->rmap->n) {
    std::vector<PetscInt> columns;
    plan.for_each_entry(given, [&, first = mat->cmap->rstart, end = mat->cmap->rend](PetscInt row, PetscInt column,
                                                                                     std::int32_t input) {
      if (column >= first && column < end) return;
      keys_.push_back(row);
      columns.push_back(column);
      inputs_.push_back(input);
    });
    ghosts_ = columns;
    std::sort(ghosts_.begin(), ghosts_.end());
    ghosts_.erase(std::unique(ghosts_.begin(), ghosts_.end()), ghosts_.end());
    const int column_bits = bits_for(ghosts_.size());
    for (std::size_t k = 0; k < keys_.size(); ++k)
      keys_[k] =
          keys_[k] << column_bits | (std::lower_bound(ghosts_.begin(), ghosts_.end(), columns[k]) - ghosts_.begin());
  }

  /// Returns the pattern, with global columns.
  OwnedCsr sort_into(std::vector<CooMap>& maps) const {
    constexpr const char* reason = "COO maps";
    const DevicePtr& device = context().device;
    MappedPattern sorted = sort_into_pattern(
        device, {rows_, static_cast<Index>(ghosts_.size()), {device, keys_, reason}, {device, inputs_, reason}});
    maps.push_back(std::move(sorted.map));
    OwnedCsr csr = sorted.pattern.download();
    for (Index& column : csr.column) column = ghosts_[column];
    return csr;
  }

 private:
  PetscInt rows_;
  std::vector<Key> keys_;
  std::vector<std::int32_t> inputs_;
  std::vector<PetscInt> ghosts_;
};

}  // namespace

void set_pattern(Mat mat, const DeviceCsr& diagonal, const OwnedCsr& off_diagonal) {
  const PetscObjectState old_pattern = mat->nonzerostate;
  const std::vector<PetscInt> lengths = row_lengths(diagonal.download_row_starts());
  const auto fill_diagonal = [&](PetscInt* column) { diagonal.download_columns(column); };
  if (distribution_of(mat) == Distribution::parallel) {
    call(MatMPIAIJSetPreallocation(mat, 0, lengths.data(), 0, row_lengths(off_diagonal.row_start).data()));
    const std::array<Mat, 2> parts = parts_of(mat);
    set_columns(parts[0], fill_diagonal);
    set_columns(parts[1],
                [&](PetscInt* column) { std::copy(off_diagonal.column.begin(), off_diagonal.column.end(), column); });
  } else {
    call(MatSeqAIJSetPreallocation(mat, 0, lengths.data()));
    set_columns(mat, fill_diagonal);
  }
  assemble_unseen(mat, old_pattern);
  call(MatZeroEntries(mat));
  Parts(mat).diagonal().pattern()->adopt(diagonal);
}

CooStructure::CooStructure(Mat mat, const Coordinates& given) : plan_(given) {
  SeqMatrix::require_countable(mat->rmap->n, mat->cmap->n, 0);
  MappedPattern diagonal =
      sort_into_pattern(context().device, plan_.key_entries(given, mat->cmap->rstart, mat->cmap->n));
  plan_.maps.push_back(std::move(diagonal.map));
  const bool parallel = distribution_of(mat) == Distribution::parallel;
  const OwnedCsr off_diagonal = parallel ? OffDiagonalEntries(mat, plan_, given).sort_into(plan_.maps) : OwnedCsr{};
  plan_.end_set_up();
  set_pattern(mat, diagonal.pattern, off_diagonal);
  checksums_ = checksums_of(Parts(mat));
  inform(mat, "The ", count(), " COO values of this rank are assembled on the device");
  structures().insert(this);
}

CooStructure::~CooStructure() { structures().erase(this); }

bool CooStructure::is_one(const void* address) { return structures().count(address) > 0; }

void CooStructure::require_checksums(Mat mat, const std::vector<std::size_t>& checksums) const {
  require(on_all_ranks(comm_of(mat), checksums == checksums_), Failure::wrong_state,
          "The matrix's nonzero pattern has changed since it was preallocated for COO values or a product");
}

void CooStructure::require_same_pattern(const Parts& parts) const { require_checksums(parts.mat, checksums_of(parts)); }

void CooStructure::assemble_plain(const char* name, Mat mat, const Scalar* values, bool add) {
  const std::array<Mat, 2> both = sequential_parts_of(mat);
  const std::vector<Mat> parts(both.begin(), std::find(both.begin(), both.end(), nullptr));
  std::vector<Csr> patterns;
  std::vector<std::size_t> checksums;
  for (Mat part : parts) {
    Csr& csr = patterns.emplace_back(Csr{static_cast<std::int32_t>(part->rmap->n), 0, nullptr, nullptr});
    call(MatSeqAIJGetCSRAndMemType(part, &csr.row_start, &csr.column, nullptr, nullptr));
    checksums.push_back(Pattern().checksum(csr));
  }
  require_checksums(mat, checksums);

  Operation operation(name, {}, Side::device);
  std::vector<PetscScalar*> on_host(parts.size());
  std::vector<Scalar*> arrays;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    call(MatSeqAIJGetArray(parts[k], &on_host[k]));
    arrays.push_back(operation.borrow_to_write(reinterpret_cast<Scalar*>(on_host[k]), patterns[k].entries(),
                                               add ? Access::update : Access::write));
  }
  plan_.assemble(operation, operation.borrow(values, count()), arrays, add);
  operation.finish(0);
  for (std::size_t k = 0; k < parts.size(); ++k) call(MatSeqAIJRestoreArray(parts[k], &on_host[k]));
}

void CooStructure::assemble(Edit& edit, const Parts& parts, const Scalar* values, bool add) {
  std::vector<Scalar*> arrays;
  for (SeqMatrix* part : parts) arrays.push_back(part->write(edit, add ? Access::update : Access::write));
  plan_.assemble(edit, values, arrays, add);
}

}  // namespace cudamanaged
