// Products with a Vec, and the diagonal.
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

std::optional<Side> side_for(Mat mat) { return bound_to_host(mat) ? std::optional(Side::host) : std::nullopt; }

/// Vecs that are on the host cross, where the matrix's values would otherwise have to. Between two grids of which only
/// the fine one's Vecs are ours, the short Vec crosses and the long one stays.
std::optional<Side> side_for(Mat mat, Vec x, Vec y) {
  if (bound_to_host(mat)) return Side::host;
  const MatState* const known = MatState::find(sequential_parts_of(mat)[0]);
  if (known && static_cast<const SeqMatrix*>(known)->has_values_only_on_device()) return Side::device;
  if (x->map->N == y->map->N) return std::nullopt;
  const VecState* const longer = VecState::find(x->map->N > y->map->N ? x : y);
  return longer && !longer->wants_host() ? std::optional(Side::device) : std::nullopt;
}

OwnedVec create_ghosts(const Halo& halo) {
  const PetscInt size = halo.off_diagonal().mat()->cmap->n;
  return create_vec(PETSC_COMM_SELF, 1, size, size, View::zeros);
}

/// y = base + op(A) x through the tables of the matrix's two parts, with the messages that the other ranks expect.
void apply_by_parts(const char* name, Mat mat, bool transposed, Vec x, Vec base, Vec y) {
  Halo& halo = Halo::of(mat).catch_up();
  Mat own = halo.diagonal().mat();
  Mat others = halo.off_diagonal().mat();
  const OwnedVec ghosts = transposed ? create_ghosts(halo) : fetch_ghosts(name, mat, x);
  if (transposed) {
    call(others->ops->multtranspose(others, x, ghosts));
    call(base ? own->ops->multtransposeadd(own, x, base, y) : own->ops->multtranspose(own, x, y));
    Operation operation(name, {reads(ghosts), updates(y)});
    halo.exchange().run(operation, Exchange::Direction::to_owners, operation.array(0), operation.array(1), Merge::add);
    return operation.finish(0);
  }
  call(base ? own->ops->multadd(own, x, base, y) : own->ops->mult(own, x, y));
  call(others->ops->multadd(others, ghosts, y, y));
}

/// y = base + sign * op(A) x
template <Distribution distribution>
void apply(const char* name, Mat mat, bool transposed, Real sign, Vec x, Vec base, Vec y) {
  require_length(name, x, transposed ? mat->rmap : mat->cmap);
  require_length(name, base, transposed ? mat->cmap : mat->rmap);
  require_length(name, y, transposed ? mat->cmap : mat->rmap);
  call(VecSetErrorIfLocked(y, base ? 4 : 3));
  if (distribution == Distribution::parallel && has_replaced_part(mat))
    return apply_by_parts(name, mat, transposed, x, base, y);
  Operation operation(name,
                      {revisits(reads(x)), reads(base), revisits(writes(y), distribution == Distribution::parallel)},
                      side_for(mat, x, y));
  operation.require_disjoint(0, 2);
  const AddToBase result{{}, static_cast<std::size_t>(y->map->n), operation.array(1), operation.array(2), sign};
  std::size_t entries = 0;
  if (distribution == Distribution::parallel) {
    Halo& halo = Halo::of(mat).catch_up();
    halo.multiply(operation, operation.array(0), result, transposed);
    entries = halo.diagonal().entries() + halo.off_diagonal().entries();
  } else {
    SeqMatrix& part = SeqMatrix::of(mat).catch_up();
    part.multiply(operation, operation.array(0), result, transposed, true);
    entries = part.entries();
  }
  // PETSc's count: a row's first term needs no addition, unless there is a base.
  const auto terms = static_cast<double>(entries);
  operation.finish(2 * terms - (base || transposed ? 0 : std::min<double>(terms, y->map->n)));
}

template <Distribution distribution>
struct Products {
  static void plain(Mat mat, Vec x, Vec y) { apply<distribution>("MatMult", mat, false, 1, x, nullptr, y); }
  static void add(Mat mat, Vec x, Vec base, Vec y) { apply<distribution>("MatMultAdd", mat, false, 1, x, base, y); }
  static void transposed(Mat mat, Vec x, Vec y) {
    apply<distribution>("MatMultTranspose", mat, true, 1, x, nullptr, y);
  }
  static void transposed_add(Mat mat, Vec x, Vec base, Vec y) {
    apply<distribution>("MatMultTransposeAdd", mat, true, 1, x, base, y);
  }
  static void residual(Mat mat, Vec b, Vec x, Vec r) {
    require(mat->assembled, Failure::wrong_state, "Not for unassembled matrix");  // MatResidual() does not check.
    if (has_replaced_ops(mat) || has_replaced_part(mat) || has_replaced_ops(r)) {
      call(MatMult(mat, x, r));
      return call(VecAYPX(r, -1, b));
    }
    apply<distribution>("MatResidual", mat, false, -1, x, b, r);
  }

  static void set(_MatOps& ops) {
    ops.mult = entry<plain>;
    ops.multadd = entry<add>;
    ops.multtranspose = entry<transposed>;
    ops.multtransposeadd = entry<transposed_add>;
    ops.residual = entry<residual>;
  }
};

void get_diagonal(Mat mat, Vec diagonal) {
  require_length("MatGetDiagonal", diagonal, mat->rmap);
  call(VecSetErrorIfLocked(diagonal, 2));
  Operation operation("MatGetDiagonal", {writes(diagonal)}, side_for(mat));
  SeqMatrix& part = SeqMatrix::of(mat).catch_up();
  operation.for_each(Gather{static_cast<std::size_t>(mat->rmap->n), operation.array(0), part.read(operation),
                            part.entries(), part.diagonal(operation.side())});
  operation.finish(0);
}

}  // namespace

OwnedVec fetch_ghosts(const char* name, Mat mat, Vec x) {
  Halo& halo = Halo::of(mat).catch_up();
  OwnedVec ghosts = create_ghosts(halo);
  Operation operation(name, {reads(x), writes(ghosts)});
  halo.exchange().run(operation, Exchange::Direction::to_copies, operation.array(0), operation.array(1), Merge::insert);
  operation.finish(0);
  return ghosts;
}

void set_multiply_ops(_MatOps& ops, Distribution distribution) {
  if (distribution == Distribution::parallel) {
    Products<Distribution::parallel>::set(ops);  // The parent's MatGetDiagonal() asks the diagonal part.
  } else {
    Products<Distribution::sequential>::set(ops);
    ops.getdiagonal = entry<get_diagonal>;
  }
}

}  // namespace cudamanaged
