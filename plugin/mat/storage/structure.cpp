#include "mat/storage/structure.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "exec/array_requests.hpp"
#include "intrusions/assembly_state.hpp"
#include "kernels/sparse/blocks.hpp"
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
  const Csr csr = pattern_of(part).blocks;
  auto* const column = const_cast<PetscInt*>(csr.column);
  advise_huge_pages(column, csr.entries() * sizeof(PetscInt));
  fill(column);
  if (column) call((has_blocks(part) ? MatSeqBAIJSetColumnIndices : MatSeqAIJSetColumnIndices)(part, column));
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

/// Single entries are grouped into blocks of this size.
MappedPattern sort_entries(KeyedEntries entries, std::int32_t group) {
  const DevicePtr& device = context().device;
  return group == 1 ? sort_into_pattern(device, std::move(entries))
                    : sort_into_blocks(device, std::move(entries), group);
}

/// The entries in other ranks' columns. They are few, so the host picks them out.
class OffDiagonalEntries {
 public:
  OffDiagonalEntries(Mat mat, const CooPlan& plan, const Coordinates& given, std::int32_t group)
      : rows_(given.row_owners->n), group_(group) {
    std::vector<PetscInt> columns;
    const PetscInt first = mat->cmap->rstart / given.block;
    const PetscInt end = mat->cmap->rend / given.block;
    plan.for_each_entry(given, [&](PetscInt row, PetscInt column, std::int32_t input) {
      if (column >= first && column < end) return;
      keys_.push_back(row);
      columns.push_back(column);
      ghosts_.push_back(column / group);
      inputs_.push_back(input);
    });
    std::sort(ghosts_.begin(), ghosts_.end());
    ghosts_.erase(std::unique(ghosts_.begin(), ghosts_.end()), ghosts_.end());
    const int column_bits = bits_for(ghosts_.size() * group);
    for (std::size_t k = 0; k < keys_.size(); ++k) {
      const auto ghost = std::lower_bound(ghosts_.begin(), ghosts_.end(), columns[k] / group) - ghosts_.begin();
      keys_[k] = keys_[k] << column_bits | (ghost * group + columns[k] % group);
    }
  }

  /// Returns the pattern, with global columns.
  OwnedCsr sort_into(std::vector<CooMap>& maps) const {
    constexpr const char* reason = "COO maps";
    const DevicePtr& device = context().device;
    MappedPattern sorted = sort_entries(
        {rows_, static_cast<Index>(ghosts_.size() * group_), {device, keys_, reason}, {device, inputs_, reason}},
        group_);
    maps.push_back(std::move(sorted.map));
    OwnedCsr csr = sorted.pattern.download();
    for (Index& column : csr.column) column = ghosts_[column];
    return csr;
  }

 private:
  PetscInt rows_;
  std::int32_t group_;
  std::vector<Key> keys_;
  std::vector<std::int32_t> inputs_;
  std::vector<PetscInt> ghosts_;
};

}  // namespace

void set_pattern(Mat mat, const DeviceCsr& diagonal, const OwnedCsr& off_diagonal) {
  const PetscInt block = PetscAbsInt(mat->rmap->bs);
  const PetscObjectState old_pattern = mat->nonzerostate;
  const std::vector<PetscInt> lengths = row_lengths(diagonal.download_row_starts());
  const auto fill_diagonal = [&](PetscInt* column) { diagonal.download_columns(column); };
  if (distribution_of(mat) == Distribution::parallel) {
    const std::vector<PetscInt> others = row_lengths(off_diagonal.row_start);
    call(has_blocks(mat) ? MatMPIBAIJSetPreallocation(mat, block, 0, lengths.data(), 0, others.data())
                         : MatMPIAIJSetPreallocation(mat, 0, lengths.data(), 0, others.data()));
    const std::array<Mat, 2> parts = parts_of(mat);
    set_columns(parts[0], fill_diagonal);
    set_columns(parts[1],
                [&](PetscInt* column) { std::copy(off_diagonal.column.begin(), off_diagonal.column.end(), column); });
  } else {
    call(has_blocks(mat) ? MatSeqBAIJSetPreallocation(mat, block, 0, lengths.data())
                         : MatSeqAIJSetPreallocation(mat, 0, lengths.data()));
    set_columns(mat, fill_diagonal);
  }
  assemble_unseen(mat, old_pattern);
  call(MatZeroEntries(mat));
  Parts(mat).diagonal().pattern()->adopt(diagonal);
}

CooStructure::CooStructure(Mat mat, const Coordinates& given) : plan_(given) {
  if (given.block > 1) call(MatSetBlockSize(mat, given.block));
  call(PetscLayoutSetUp(mat->rmap));
  call(PetscLayoutSetUp(mat->cmap));
  SeqMatrix::require_countable(mat->rmap->n, mat->cmap->n, 0);
  const auto group = static_cast<std::int32_t>(has_blocks(mat) ? PetscAbsInt(mat->rmap->bs) / given.block : 1);
  MappedPattern diagonal =
      sort_entries(plan_.key_entries(given, mat->cmap->rstart / given.block, mat->cmap->n / given.block), group);
  plan_.maps.push_back(std::move(diagonal.map));
  const bool parallel = distribution_of(mat) == Distribution::parallel;
  const OwnedCsr off_diagonal =
      parallel ? OffDiagonalEntries(mat, plan_, given, group).sort_into(plan_.maps) : OwnedCsr{};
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
          "The matrix's nonzero pattern has changed since it was preallocated for COO values");
}

void CooStructure::require_same_pattern(const Parts& parts) const { require_checksums(parts.mat, checksums_of(parts)); }

bool CooStructure::has_same_pattern(const Parts& parts) const { return checksums_of(parts) == checksums_; }

void CooStructure::assemble_plain(const char* name, Mat mat, const Scalar* values, bool add) {
  const std::array<Mat, 2> both = sequential_parts_of(mat);
  const std::vector<Mat> parts(both.begin(), std::find(both.begin(), both.end(), nullptr));
  std::vector<std::size_t> checksums(parts.size());
  std::transform(parts.begin(), parts.end(), checksums.begin(),
                 [](Mat part) { return Pattern().checksum(pattern_of(part).blocks); });
  require_checksums(mat, checksums);

  Operation operation(name, {}, Side::device);
  const OwnRequest own;
  std::vector<PetscScalar*> on_host(parts.size());
  std::vector<Scalar*> arrays;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    call((has_blocks(mat) ? MatSeqBAIJGetArray : MatSeqAIJGetArray)(parts[k], &on_host[k]));
    arrays.push_back(operation.borrow_to_write(reinterpret_cast<Scalar*>(on_host[k]), values_in(pattern_of(parts[k])),
                                               add ? Access::update : Access::write));
  }
  plan_.assemble(operation, operation.borrow(values, count()), arrays, add);
  operation.finish(0);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    call((has_blocks(mat) ? MatSeqBAIJRestoreArray : MatSeqAIJRestoreArray)(parts[k], &on_host[k]));
    if (has_blocks(mat)) forget_inverted_blocks(parts[k]);
  }
}

void CooStructure::assemble(Edit& edit, const Parts& parts, const Scalar* values, bool add) {
  std::vector<Scalar*> arrays;
  for (SeqMatrix* part : parts) arrays.push_back(part->write(edit, add ? Access::update : Access::write));
  plan_.assemble(edit, values, arrays, add);
}

}  // namespace cudamanaged
