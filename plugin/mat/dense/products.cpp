// Products with a dense result: a sparse matrix of ours or a dense one, times a dense one.
#include "mat/dense/operation.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"
#include "memory/sided.hpp"
#include "petsccudamanaged.h"
#include "vec/exchange.hpp"

namespace cudamanaged {
namespace {

constexpr const char* name = "MatProductNumeric";

/// In parallel each rank has a whole copy of the matrix whose rows the others need: B for A B, and C for A^T B.
struct WholeCopy {
  explicit WholeCopy(PetscLayout rows) : exchange(sf_to_all(rows)) {}

  Panel panel(Mat like) {
    const Shape shape{static_cast<std::size_t>(like->rmap->N), static_cast<std::size_t>(like->cmap->N),
                      static_cast<std::size_t>(like->rmap->N)};
    return {shape, room.on(context().device, Side::device, shape.size())};
  }

  Exchange exchange;
  Scratch<Scalar> room;
};

void multiply_dense(const Mat_Product& given, Mat c) {
  DenseOperation operation(name, {{given.A, Access::read}, {given.B, Access::read}, {c, Access::write}}, {},
                           Side::device);
  DenseProduct product{operation[0], given.type == MATPRODUCT_AtB ? Flip::transposed : Flip::none, operation[1],
                       given.type == MATPRODUCT_ABt ? Flip::transposed : Flip::none, operation[2]};
  auto* const whole = static_cast<WholeCopy*>(given.data);
  const auto move = [&](Exchange::Direction direction, const Panel& from, const Panel& to, Merge merge) {
    for (std::size_t k = 0; k < to.columns; ++k)
      whole->exchange.run(*operation, direction, from.part(k, 1).at, to.part(k, 1).at, merge);
  };
  if (whole && given.type == MATPRODUCT_AB)
    move(Exchange::Direction::to_copies, operation[1], product.b = whole->panel(given.B), Merge::insert);
  if (whole && given.type == MATPRODUCT_AtB) product.c = whole->panel(c);
  multiply(product);
  if (whole && given.type == MATPRODUCT_AtB) {
    operation->for_each(CombinePanels(operation[2], 0, {}, 0));
    move(Exchange::Direction::to_owners, product.c, operation[2], Merge::add);
  }
  operation.finish(product.flops());
}

void numeric(Mat result) {
  const Mat_Product& product = *result->product;
  require((is_ours(product.A) || is_dense(product.A)) && is_dense(product.B), Failure::wrong_type,
          "A matrix has changed its type since the product's symbolic phase; use MAT_INITIAL_MATRIX");
  if (is_ours(product.A)) {
    DenseOperation operation(name, {{product.B, Access::read}, {result, Access::write}}, {}, Side::device);
    operation.finish(
        multiply_sparse(*operation, product.A, product.type == MATPRODUCT_AtB, operation[0], operation[1]));
  } else {
    multiply_dense(product, result);
  }
  result->assembled = PETSC_TRUE;
}

// NOLINTBEGIN(misc-misplaced-const)
void symbolic(Mat result) {
  Mat_Product& product = *result->product;
  Mat a = product.A;
  Mat b = product.B;
  const PetscLayout rows = product.type == MATPRODUCT_AtB ? a->cmap : a->rmap;
  const PetscLayout inner = product.type == MATPRODUCT_AtB ? a->rmap : a->cmap;
  const PetscLayout columns = product.type == MATPRODUCT_ABt ? b->rmap : b->cmap;
  const bool conforms = inner->n == (product.type == MATPRODUCT_ABt ? b->cmap : b->rmap)->n;
  require(on_all_ranks(comm_of(result), conforms), Failure::wrong_size, "The factors' local sizes do not match");
  call(MatSetSizes(result, rows->n, columns->n, rows->N, columns->N));
  if (!is_dense(result)) {
    call(MatSetBlockSizes(result, PetscAbsInt(rows->bs), PetscAbsInt(columns->bs)));
    call(MatSetType(result, has_base_type(b, MATMPIDENSE) ? MATMPIDENSECUDAMANAGED : MATSEQDENSECUDAMANAGED));
  }
  call(MatSetUp(result));
  if (is_dense(a) && size_of(comm_of(result)) > 1)
    give_to_product(product, new WholeCopy(product.type == MATPRODUCT_AB ? b->rmap : result->rmap));
  result->ops->productsymbolic = entry<symbolic>;
  result->ops->productnumeric = entry<numeric>;
}
// NOLINTEND(misc-misplaced-const)

bool lives_on_device(Mat mat) { return is_our_dense(mat) && local_rows(mat) && !DenseArray::of(mat).wants_host(); }

}  // namespace

double multiply_sparse(Operation& operation, Mat sparse, bool transposed, const Panel& x, const Panel& y) {
  const Parts parts(sparse);
  parts.halo ? parts.halo->multiply(operation, x, y, transposed)
             : parts.diagonal().multiply(operation, x, y, transposed);
  return 2 * static_cast<double>(parts.entries()) * static_cast<double>(y.columns);
}

bool choose_dense_product(Mat result) {
  const Mat_Product& product = *result->product;
  Mat a = product.A;
  Mat b = product.B;
  const bool flips_b = product.type == MATPRODUCT_ABt && is_dense(a) && size_of(comm_of(result)) == 1;
  if (!is_dense(b) || (product.type != MATPRODUCT_AB && product.type != MATPRODUCT_AtB && !flips_b)) return false;
  if (is_ours(a) ? bound_to_host(a) : !is_dense(a)) return false;
  if (!on_all_ranks(comm_of(result), lives_on_device(a) || lives_on_device(b))) return false;
  result->ops->productsymbolic = entry<symbolic>;
  return true;
}

}  // namespace cudamanaged
