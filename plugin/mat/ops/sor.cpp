// MatSOR() on the device.
#include "mat/ops/sor.hpp"

#include "kernels/sweep/relaxation_steps.hpp"
#include "kernels/vector/formulas.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/parts.hpp"
#include "solver/relaxation.hpp"

namespace cudamanaged {
namespace {

OperatorPtr bind_sor(const Binding& binding, SeqMatrix& matrix, Relaxation& relaxation, const SorSettings& settings) {
  const Relaxing relaxing = settings.relaxing(relaxation.has_inodes());
  binding.built_in.add(relaxation.serial_number(), settings.omega, settings.shift, settings.type, relaxing.sweeps);
  if (relaxing.sweeps == 1 && settings.has(SOR_ZERO_INITIAL_GUESS)) {
    if (binding.columns > 1) binding.built_in.add(relaxation.make_room(binding.columns));
    return relaxation_by(engine(), relaxation.sweeps(), relaxing, nullptr, nullptr);
  }
  DeviceMatrix<Scalar> product = matrix.multiplier(binding.operation, false);
  binding.built_in.add(product.values());
  return relaxation_by(engine(), relaxation.sweeps(), relaxing,
                       product_with(engine(), std::move(product), relaxation.scratch()), relaxation.scratch());
}

bool is_on_device(Vec vec) {
  const VecState* const state = VecState::find(vec);
  return state && !state->wants_host();
}

SorSettings from_zero(SorSettings settings, MatSORType direction) {
  settings.type = static_cast<MatSORType>(direction | SOR_ZERO_INITIAL_GUESS);
  return settings;
}

/// y = the diagonal blocks times x, as a kernel that the caller may add to.
MultiplyBlocks diagonal_product(Operation& operation, SeqMatrix& matrix, const Relaxation& relaxation, const Scalar* x,
                                Scalar* y) {
  return {{}, static_cast<std::size_t>(matrix.csr().rows), relaxation.rows(), matrix.read(operation), x, y};
}

decltype(_MatOps::multdiagonalblock) multiply_inodes_on_host = nullptr;

/// PETSc's own relies on a copy of the blocks that its SOR makes.
void multiply_inodes(Mat mat, Vec x, Vec y) {
  SeqMatrix* const matrix = is_ours(mat) ? &SeqMatrix::of(mat).catch_up() : nullptr;
  if (!matrix || !matrix->relaxations[0] || !matrix->relaxations[0]->laid_out())
    return call(multiply_inodes_on_host(mat, x, y));
  Operation operation("MatMultDiagonalBlock", {revisits(reads(x)), writes(y)}, Side::device);
  operation.for_each(
      diagonal_product(operation, *matrix, *matrix->relaxations[0], operation.array(0), operation.array(1)));
  operation.finish(2 * static_cast<double>(mat->rmap->n));
}

/// x = (E + L)^-1 A (E + U)^-1 b, where E is the diagonal over omega.
void apply_eisenstat(Operation& operation, SeqMatrix& matrix, Relaxation& relaxation, const SorSettings& settings) {
  const Scalar* const b = operation.array(0);
  Scalar* const x = operation.array(1);
  Scalar* const rest = relaxation.scratch();
  sweep_once(relaxation.sweeps(), from_zero(settings, SOR_BACKWARD_SWEEP).relaxing(), Columns::one(nullptr, b, x),
             false);
  MultiplyBlocks product = diagonal_product(operation, matrix, relaxation, x, rest);
  product.weight = 1 - 2 / settings.omega;
  product.base = b;
  operation.for_each(product);
  sweep_once(relaxation.sweeps(), from_zero(settings, SOR_FORWARD_SWEEP).relaxing(), Columns::one(nullptr, rest, x),
             true);
}

/// The Vecs may be parallel ones, of which this is the diagonal part.
void relax(Mat mat, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local_its, Vec x) {
  constexpr const char* name = "MatSOR";
  if (mat->rmap->n == 0) return;
  const bool is_sweep = (type & (SOR_EISENSTAT | SOR_APPLY_UPPER | SOR_APPLY_LOWER)) == 0;
  const SorSettings settings{omega, type, shift, its, local_its, is_sweep && SorByColours::active()};
  const bool is_known = is_sweep ? settings.goes_forward() || settings.goes_backward()
                                 : !has_blocks(mat) && (type == SOR_APPLY_UPPER || settings.has(SOR_EISENSTAT));
  const bool suits_device = is_known && !bound_to_host(mat) && is_on_device(b) && is_on_device(x);
  SeqMatrix* const matrix = suits_device ? &SeqMatrix::of(mat).catch_up() : nullptr;
  const std::shared_ptr<Relaxation> relaxation = matrix ? Relaxation::of(*matrix, settings) : nullptr;
  if (!relaxation) return run_on_host<&_MatOps::sor>(name, mat, b, omega, type, shift, its, local_its, x);
  if (mat->ops->multdiagonalblock && mat->ops->multdiagonalblock != entry<multiply_inodes>)
    multiply_inodes_on_host = std::exchange(mat->ops->multdiagonalblock, entry<multiply_inodes>);

  call(VecSetErrorIfLocked(x, 8));
  const bool has_guess = is_sweep && !settings.has(SOR_ZERO_INITIAL_GUESS);
  Operation operation(name, {revisits(reads(b)), revisits(has_guess ? updates(x) : writes(x))}, Side::device);
  operation.require_disjoint(0, 1);
  const auto entries = static_cast<double>(matrix->entries());
  if (type == SOR_APPLY_UPPER) {
    MultiplyBlocks product = diagonal_product(operation, *matrix, *relaxation, operation.array(0), operation.array(1));
    product.weight = 1 / omega;
    product.shift = shift;
    product.with_upper = true;
    operation.for_each(product);
    return operation.finish(entries);
  }
  if (!is_sweep) {
    apply_eisenstat(operation, *matrix, *relaxation, settings);
    return operation.finish(6 * static_cast<double>(mat->rmap->n) + 2 * entries);
  }
  BuiltIn unused;
  const OperatorPtr sor = bind_sor({operation, unused}, *matrix, *relaxation, settings);
  sor->improve(nullptr, operation.array(0), has_guess ? operation.array(1) : nullptr, operation.array(1));
  operation.finish(sor->flops + (has_guess ? entries : 0));
}

/// result = b + sign * the off-diagonal part times x. Collective.
void add_other_ranks(Mat mat, Vec b, Real sign, Vec x, Vec result) {
  if (has_replaced_part(mat)) {
    Mat others = Halo::of(mat).catch_up().off_diagonal().mat();
    const OwnedVec ghosts = fetch_ghosts("MatSOR", mat, x);
    call(VecScale(ghosts, sign));
    return call(others->ops->multadd(others, ghosts, b, result));
  }
  Operation operation("MatSOR",
                      {revisits(reads(x)), reads(b), revisits(b == result ? updates(result) : writes(result))},
                      bound_to_host(mat) ? std::optional(Side::host) : std::nullopt);
  Halo& halo = Halo::of(mat).catch_up();
  const AddToBase sum{{}, static_cast<std::size_t>(mat->rmap->n), operation.array(1), operation.array(2), sign};
  halo.multiply_off_diagonal(operation, operation.array(0), sum);
  operation.finish(2 * static_cast<double>(halo.off_diagonal().entries()));
}

void apply_parallel_eisenstat(Mat mat, Mat own, Vec b, const SorSettings& settings, Vec x) {
  const auto sweep = [&](MatSORType direction, Vec from, Vec to) {
    call(own->ops->sor(own, from, settings.omega, from_zero(settings, direction).type, settings.shift,
                       settings.local_its, 1, to));
  };
  OwnedVec rest;
  OwnedVec correction;
  call(VecDuplicate(b, rest.out()));
  call(VecDuplicate(b, correction.out()));
  sweep(SOR_BACKWARD_SWEEP, b, x);
  if (own->ops->multdiagonalblock) {
    call(own->ops->multdiagonalblock(own, x, rest));
  } else {
    call(own->ops->getdiagonal(own, rest));
    call(VecPointwiseMult(rest, rest, x));
  }
  call(VecAYPX(rest, (settings.omega - 2) / settings.omega, b));
  add_other_ranks(mat, rest, 1, x, rest);
  sweep(SOR_FORWARD_SWEEP, rest, correction);
  call(VecAXPY(x, 1, correction));
}

/// Each rank sweeps its own rows, and the ranks exchange their guesses before each of the `its`.
void relax_parallel(Mat mat, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local_its,
                    Vec x) {
  const SorSettings settings{omega, type, shift, its, local_its};
  Mat own = Halo::of(mat).catch_up().diagonal().mat();
  const int direction = (settings.has(SOR_LOCAL_FORWARD_SWEEP) ? SOR_FORWARD_SWEEP : 0) |
                        (settings.has(SOR_LOCAL_BACKWARD_SWEEP) ? SOR_BACKWARD_SWEEP : 0);
  if (type == SOR_APPLY_UPPER || direction != 0) {
    const bool starts_alone = type == SOR_APPLY_UPPER || settings.has(SOR_ZERO_INITIAL_GUESS);
    if (starts_alone) call(own->ops->sor(own, b, omega, type, shift, local_its, 1, x));
    OwnedVec rest;
    for (PetscInt k = starts_alone ? 1 : 0; direction != 0 && k < its; ++k) {
      if (!rest) call(VecDuplicate(b, rest.out()));
      add_other_ranks(mat, b, -1, x, rest);
      call(own->ops->sor(own, rest, omega, static_cast<MatSORType>(direction), shift, local_its, 1, x));
    }
  } else if (settings.has(SOR_EISENSTAT) && !has_blocks(mat)) {
    apply_parallel_eisenstat(mat, own, b, settings, x);
  } else {
    run_on_host<&_MatOps::sor>("MatSOR", mat, b, omega, type, shift, its, local_its, x);  // Refuses.
  }
  mat->factorerrortype = own->factorerrortype;
}

}  // namespace

Prepare prepared_sor(Mat mat, const SorSettings& settings) {
  SeqMatrix& matrix = SeqMatrix::of(mat).catch_up();
  const std::shared_ptr<Relaxation> relaxation = Relaxation::of(matrix, settings);
  if (!relaxation) return nullptr;
  return [&matrix, relaxation, settings](const Binding& binding) {
    return bind_sor(binding, matrix, *relaxation, from_zero(settings, settings.type));
  };
}

void set_sor_ops(_MatOps& ops, Distribution distribution) {
  ops.sor = distribution == Distribution::parallel ? entry<relax_parallel> : entry<relax>;
}

}  // namespace cudamanaged
