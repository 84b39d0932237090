// The ordering `multicolor`: greedy colours in the rows' own order, and the rows colour by colour. An inode stays
// together, which PETSc's own factorisation relies on.
#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/sweep/orders.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/inodes.hpp"
#include "mat/storage/seq_matrix.hpp"
#include "pc/preconditioners.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

std::vector<PetscInt> order_on_device(Mat mat) {
  const DeviceCsr& indices = SeqMatrix::of(mat).catch_up().device_indices();
  Operation operation("MatGetOrdering", {}, Side::device);
  std::vector<PetscInt> order(indices.view().rows);
  const Array<InNode> nodes(context().device, inodes_of(mat), "matrix indices");
  download_indices(order_by_colour(context().device, indices.view(), nodes.data()), order.data());
  operation.finish(0);
  return order;
}

/// The same order for a matrix of another type. One that is stored by blocks gets an order of its blocks.
std::vector<PetscInt> order_on_host(Mat mat) {
  const PetscBool by_blocks = has_base_type(mat, MATSEQAIJ) ? PETSC_FALSE : PETSC_TRUE;
  PetscInt rows = 0;
  const PetscInt* row_start = nullptr;
  const PetscInt* column = nullptr;
  PetscBool has_pattern = PETSC_FALSE;
  call(MatGetRowIJ(mat, 0, PETSC_FALSE, by_blocks, &rows, &row_start, &column, &has_pattern));
  require(has_pattern, Failure::unsupported, "The ordering " MATORDERINGMULTICOLOR " needs a sparse matrix, not ",
          object(mat)->type_name);
  SeqMatrix::require_countable(rows, rows, row_start[rows]);
  const auto size = static_cast<std::int32_t>(rows);
  const RearrangedCsr flipped = transpose(Csr{size, size, row_start, column});
  const std::array<std::vector<std::int32_t>, 4> narrow{{{row_start, row_start + rows + 1},
                                                         {column, column + row_start[rows]},
                                                         {flipped.row_start.begin(), flipped.row_start.end()},
                                                         {flipped.column.begin(), flipped.column.end()}}};
  call(MatRestoreRowIJ(mat, 0, PETSC_FALSE, by_blocks, &rows, &row_start, &column, &has_pattern));

  const auto view = [&](std::size_t k) {
    return DeviceRows{size, size, narrow[k].back(), narrow[k].data(), narrow[k + 1].data()};
  };
  std::vector<ChainWord> colours(size);
  const std::vector<InNode> nodes = by_blocks ? std::vector<InNode>() : inodes_of(mat);
  run_serial(Chain<Colour>{{colours.size(), view(0), view(2), nodes.empty() ? nullptr : nodes.data()}, colours.data()});
  std::vector<PetscInt> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](PetscInt a, PetscInt b) { return colours[a] < colours[b]; });
  return order;
}

void get_ordering(Mat mat, MatOrderingType, IS* rows, IS* columns) {
  const std::vector<PetscInt> order = is_ours(mat) && !bound_to_host(mat) ? order_on_device(mat) : order_on_host(mat);
  OwnedIS made;
  call(ISCreateGeneral(PETSC_COMM_SELF, static_cast<PetscInt>(order.size()), order.data(), PETSC_COPY_VALUES,
                       made.out()));
  call(ISDuplicate(made, columns));  // PETSc may change one of the two in place.
  *rows = made.release();
}

}  // namespace

void register_multicolor_ordering() { call(MatOrderingRegister(MATORDERINGMULTICOLOR, entry<get_ordering>)); }

}  // namespace cudamanaged
