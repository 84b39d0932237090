#include "mat/structure.hpp"

#include <algorithm>
#include <numeric>

#include "mat/ops.hpp"
#include "mat/values.hpp"

namespace cudamanaged {
namespace {

std::vector<PetscInt> row_lengths(const OwnedCsr& csr) {
  std::vector<PetscInt> lengths(csr.row_start.size());
  std::adjacent_difference(csr.row_start.begin() + 1, csr.row_start.end(), lengths.begin());
  return lengths;
}

void set_columns(Mat block, const OwnedCsr& csr) {
  if (!csr.column.empty()) call(MatSeqAIJSetColumnIndices(block, const_cast<PetscInt*>(csr.column.data())));
  move_values(block, OldValues::discard);
  ++block->nonzerostate;
}

/// Fresh pages cost as much as the loop that fills them.
template <class Old, class New>
void recycle(std::vector<Old>& spent, std::vector<New>& fresh) {
  if constexpr (std::is_same_v<Old, New>) fresh.swap(spent);
}

/// One block's entries, each keyed by its row and then its column.
struct KeyedEntries {
  void add(PetscInt row, PetscInt column, std::int32_t input) {
    keys.push_back(static_cast<Key>(row) << column_bits | column);
    inputs.push_back(input);
  }

  template <class Column>
  OwnedCsr sort_into(std::vector<CooMap>& maps, PetscInt rows, const Column& column_for) {
    maps.emplace_back(keys, inputs, column_bits + bits_for(rows), std::nullopt);
    OwnedCsr csr{0, std::vector<Index>(rows + std::size_t{1})};
    recycle(inputs, csr.column);
    csr.column.resize(keys.size());
    Index* column = csr.column.data();
    for (const Key key : std::exchange(keys, {})) {
      ++csr.row_start[(key >> column_bits) + 1];
      *column++ = column_for(static_cast<PetscInt>(key & ((Key{1} << column_bits) - 1)));
    }
    std::partial_sum(csr.row_start.begin(), csr.row_start.end(), csr.row_start.begin());
    return csr;
  }

  int column_bits;
  std::vector<Key> keys = {};
  std::vector<std::int32_t> inputs = {};
};

}  // namespace

void set_pattern(Mat mat, const OwnedCsr& near, const OwnedCsr& far) {
  const PetscObjectState old_pattern = mat->nonzerostate;
  if (distribution_of(mat) == Distribution::parallel) {
    call(MatMPIAIJSetPreallocation(mat, 0, row_lengths(near).data(), 0, row_lengths(far).data()));
    std::array<Mat, 2> blocks{};
    call(MatMPIAIJGetSeqAIJ(mat, &blocks[0], &blocks[1], nullptr));
    set_columns(blocks[0], near);
    set_columns(blocks[1], far);
  } else {
    call(MatSeqAIJSetPreallocation(mat, 0, row_lengths(near).data()));
    set_columns(mat, near);
  }
  // This assembly is ours, and must not make the user's first one drop what they have said about symmetry.
  const PetscInt assemblies = std::exchange(mat->num_ass, 0);
  call(PetscOptionsPushCreateViewerOff(PETSC_TRUE));
  call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  call(PetscOptionsPopCreateViewerOff());
  mat->num_ass = assemblies;
  mat->nonzerostate = std::max(mat->nonzerostate, old_pattern + 1);
  call(MatZeroEntries(mat));
}

CooStructure::CooStructure(Mat mat, const Coordinates& given) : plan_(given) {
  const bool parallel = distribution_of(mat) == Distribution::parallel;
  const PetscInt first = mat->cmap->rstart;
  const auto is_near = [first, end = mat->cmap->rend](PetscInt column) { return column >= first && column < end; };
  std::vector<PetscInt> ghosts;
  if (parallel) {
    plan_.for_each_entry(given, [&](PetscInt, PetscInt column, std::int32_t) {
      if (!is_near(column)) ghosts.push_back(column);
    });
    std::sort(ghosts.begin(), ghosts.end());
    ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());
  }

  KeyedEntries near{bits_for(mat->cmap->n)};
  KeyedEntries far{bits_for(ghosts.size())};
  near.keys.reserve(given.count);
  near.inputs.reserve(given.count);
  plan_.for_each_entry(given, [&](PetscInt row, PetscInt column, std::int32_t input) {
    if (is_near(column)) return near.add(row, column - first, input);
    far.add(row, static_cast<PetscInt>(std::lower_bound(ghosts.begin(), ghosts.end(), column) - ghosts.begin()), input);
  });
  plan_.end_set_up();

  const OwnedCsr near_csr = near.sort_into(plan_.maps, mat->rmap->n, [](PetscInt column) { return column; });
  set_pattern(mat, near_csr,
              parallel ? far.sort_into(plan_.maps, mat->rmap->n, [&](PetscInt k) { return ghosts[k]; }) : OwnedCsr{});
  for (Block* block : Parts(mat)) checksums_.push_back(checksum(*block));
}

std::size_t CooStructure::checksum(const Block& block) { return block.pattern()->checksum(block.csr()); }

void CooStructure::require_same_pattern(const Parts& parts) const {
  bool same = parts.size() == plan_.maps.size();
  for (std::size_t k = 0; k < parts.size() && same; ++k) same = checksum(parts[k]) == checksums_[k];
  require(on_all_ranks(comm_of(parts.mat), same), Failure::wrong_state,
          "The matrix's nonzero pattern has changed since it was preallocated for COO values or a product");
}

void CooStructure::assemble(Edit& edit, const Parts& parts, const Scalar* values, bool add) {
  std::vector<Scalar*> arrays;
  for (Block* block : parts) arrays.push_back(block->write(edit, add ? Access::update : Access::write));
  plan_.assemble(edit, values, arrays, add);
}

}  // namespace cudamanaged
