// Products with a dense result: a sparse matrix of ours or a dense one, times a dense one.
#include "mat/dense/operation.hpp"
#include "mat/dense/type.hpp"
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
  static constexpr const char* attached_as = "cudamanaged_whole_copy";

  /// The result keeps it. Collective.
  static WholeCopy& of(Mat result, Mat copied) {
    const auto* const known = attached<WholeCopy>(result, attached_as);
    if (!known || known->layout != copied->rmap) attach(result, attached_as, std::make_unique<WholeCopy>(copied->rmap));
    return *attached<WholeCopy>(result, attached_as);
  }

  explicit WholeCopy(PetscLayout rows) : exchange(sf_to_all(rows)) { call(PetscLayoutReference(rows, layout.out())); }

  Panel panel(std::size_t columns) {
    const auto rows = static_cast<std::size_t>(layout->N);
    return {{rows, columns, rows}, room.on(context().device, Side::device, rows * columns)};
  }

  void move(Operation& operation, Exchange::Direction direction, const Panel& from, const Panel& to, Merge merge) {
    for (std::size_t k = 0; k < to.columns; ++k)
      exchange.run(operation, direction, from.part(k, 1).at, to.part(k, 1).at, merge);
  }

  Owned<PetscLayout, PetscLayoutDestroy> layout;
  Exchange exchange;
  Scratch<Scalar> room;
};

void multiply_dense(MatProductType type, Mat a, Mat b, Mat c) {
  WholeCopy* const whole = size_of(comm_of(c)) > 1 ? &WholeCopy::of(c, type == MATPRODUCT_AB ? b : c) : nullptr;
  DenseOperation operation(name, {{a, Access::read}, {b, Access::read}, {c, Access::write}}, {}, Side::device);
  DenseProduct product{operation[0], type == MATPRODUCT_AtB ? Flip::transposed : Flip::none, operation[1],
                       type == MATPRODUCT_ABt ? Flip::transposed : Flip::none, operation[2]};
  if (whole) (type == MATPRODUCT_AB ? product.b : product.c) = whole->panel(product.c.columns);
  if (whole && type == MATPRODUCT_AB)
    whole->move(*operation, Exchange::Direction::to_copies, operation[1], product.b, Merge::insert);
  multiply(product);
  if (whole && type == MATPRODUCT_AtB) {
    operation->for_each(CombinePanels(operation[2], 0, {}, 0));
    whole->move(*operation, Exchange::Direction::to_owners, product.c, operation[2], Merge::add);
  }
  operation.finish(product.flops());
}

template <MatProductType type>
void numeric(Mat a, Mat b, Mat result) {
  require((is_ours(a) || is_dense(a)) && is_dense(b), Failure::wrong_type,
          "A matrix has changed its type since the product's symbolic phase; use MAT_INITIAL_MATRIX");
  if (is_ours(a)) {
    DenseOperation operation(name, {{b, Access::read}, {result, Access::write}}, {}, Side::device);
    operation.finish(multiply_sparse(*operation, a, type == MATPRODUCT_AtB, operation[0], operation[1]));
  } else {
    multiply_dense(type, a, b, result);
  }
  result->assembled = PETSC_TRUE;
}

/// PETSc's triple products call the entry for two factors directly.
template <MatProductType type, auto Member>
void choose_numeric(Mat result) {
  if (result->product->type != type) return;
  *result->ops.*Member = entry<numeric<type>>;
  result->ops->productnumeric = [](Mat c) { return entry<numeric<type>>(c->product->A, c->product->B, c); };
}

// NOLINTBEGIN(misc-misplaced-const)
void symbolic(Mat result) {
  const Mat_Product& product = *result->product;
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
  result->ops->productsymbolic = entry<symbolic>;
  choose_numeric<MATPRODUCT_AB, &_MatOps::matmultnumeric>(result);
  choose_numeric<MATPRODUCT_AtB, &_MatOps::transposematmultnumeric>(result);
  choose_numeric<MATPRODUCT_ABt, &_MatOps::mattransposemultnumeric>(result);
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
