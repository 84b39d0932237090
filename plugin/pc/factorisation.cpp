#include "pc/factorisation.hpp"

#include <algorithm>

#include "kernels/vector/formulas.hpp"

namespace cudamanaged {

std::unique_ptr<Factorisation> Factorisation::analyse(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                                      PetscInt levels) {
  Operation operation("MatILUFactorSymbolic", {}, Side::device);
  std::optional<FactorPattern> found = factor_pattern_of(matrix, type, rows, columns, levels);
  if (!found) return nullptr;
  std::unique_ptr<Factorisation> made(new Factorisation(std::move(*found), kind_of(type), matrix.entries()));
  operation.finish(0);
  return made;
}

std::optional<Factorisation::ZeroPivot> Factorisation::factor(SeqMatrix& matrix, const MatFactorInfo& info) {
  require(matrix.entries() == matrix_entries_, Failure::wrong_state,
          "The nonzero pattern has changed since the symbolic factorisation");
  Operation operation("MatLUFactorNumeric", {}, Side::device);
  const Factors::Outcome outcome = factors_.factor(
      engine(), [&] { return matrix.rows(Side::device); }, matrix.read(operation), matrix_entries_, pivoting_of(info),
      true);
  if (outcome.tries > 0)
    inform(matrix.mat(), "The diagonal is shifted by ", outcome.shift, ", after ", outcome.tries, " tries");
  const std::optional<ZeroPivot> found =
      outcome.has_small_pivot ? std::optional(first_small_pivot(operation, info)) : std::nullopt;
  operation.finish(2 * static_cast<double>(entries()));
  return found;
}

Factorisation::ZeroPivot Factorisation::first_small_pivot(Operation& operation, const MatFactorInfo& info) const {
  const Array<Scalar> on_device(context().device, MemoryKind::device, size());
  operation.for_each(pivots_into(on_device.data()));
  std::vector<Scalar> pivots(size());
  on_device.download(pivots.data(), size(), "a zero pivot");
  const auto counted = [&](Scalar pivot) { return std::max(magnitude(pivot), info.zeropivot); };
  const auto first =
      std::min_element(pivots.begin(), pivots.end(), [&](Scalar a, Scalar b) { return counted(a) < counted(b); });
  return {static_cast<PetscInt>(first - pivots.begin()), magnitude(*first)};
}

Gather Factorisation::pivots_into(Scalar* pivots) const {
  return {size(), pivots, factors_.lu().arrays().values, entries(), factors_.lu().arrays().pattern.diagonal};
}

void Factorisation::get_pivots(Vec pivots) const {
  Operation operation("MatGetDiagonal", {writes(pivots)}, Side::device);
  operation.for_each(pivots_into(operation.array(0)));
  operation.finish(0);
}

Prepare Factorisation::solver(bool transposed) {
  return [this, transposed](const Binding& binding) {
    return factors_.solver(engine(), binding.built_in, transposed, binding.columns);
  };
}

void Factorisation::solve_half(Half half, Vec b, Vec x) {
  call(VecSetErrorIfLocked(x, 3));
  Operation operation("MatSolve", {revisits(reads(b)), revisits(writes(x))}, Side::device);
  factors_.lu().prepare_halves();
  // The two halves of a symmetric solve share the pivots' square roots, and meet in the factor's own order.
  const Arena::Scope room(context().device->arena);
  auto* const roots = room.take<Scalar>(size());
  auto* const middle = room.take<Scalar>(size());
  operation.for_each(pivots_into(roots));
  operation.for_each(Map<formula::SqrtAbs>{size(), roots, {{roots}}, {}});
  if (half == Half::lower) {
    factors_.lu().solve_half(Half::lower, operation.array(0), middle);
    operation.for_each(Map<formula::Divide>{size(), operation.array(1), {{middle, roots}}, {{}, Scalar(0)}});
  } else {
    operation.for_each(Map<formula::Multiply>{size(), middle, {{operation.array(0), roots}}, {}});
    factors_.lu().solve_half(Half::upper, middle, operation.array(1));
  }
  operation.finish(static_cast<double>(entries()));
}

}  // namespace cudamanaged
