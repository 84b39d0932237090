#include "pc/factorisation.hpp"

#include <algorithm>

#include "kernels/vector/formulas.hpp"
#include "pc/pivot_shifts.hpp"

namespace cudamanaged {

class Factorisation::Solver final : public Recordable {
 public:
  Solver(Factorisation& factors, bool transposed) : factors_(factors), transposed_(transposed && !factors.symmetric_) {}

  void bind(Operation&, BuiltIn& built_in) override {
    factors_.lu_.prepare(transposed_);
    built_in.add(factors_.serial_number_, transposed_);
  }
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override { apply_to_columns(Columns::one(gate, x, y)); }
  void make_room(int columns, BuiltIn& built_in) override {
    built_in.add(factors_.lu_.make_room(transposed_, columns));
  }
  void apply_to_columns(const Columns& columns) const override { factors_.lu_.solve(transposed_, columns); }
  double flops() const override {
    return 2 * static_cast<double>(factors_.entries()) - static_cast<double>(factors_.size());
  }

 private:
  Factorisation& factors_;
  bool transposed_;
};

std::unique_ptr<Factorisation> Factorisation::analyse(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                                      PetscInt levels) {
  Operation operation("MatILUFactorSymbolic", {}, Side::device);
  std::optional<FactorPattern> found = FactorPattern::of(matrix, type, rows, columns, levels);
  if (!found) return nullptr;
  const bool symmetric = type == MAT_FACTOR_ICC;
  std::unique_ptr<Factorisation> made(new Factorisation(std::move(*found), symmetric, matrix.entries()));
  const Sweeps* const sweeps = made->lu_.sweeps();
  if (type != MAT_FACTOR_LU && sweeps && sweeps->has_narrow_levels())
    context().device->counters.narrow_levels[symmetric ? "ICC" : "ILU"] = sweeps->levels();
  operation.finish(0);
  return made;
}

Factorisation::Factorisation(FactorPattern found, bool symmetric, std::size_t matrix_entries)
    : lu_(context().device, std::move(found.pattern), std::move(found.rows), std::move(found.columns)),
      symmetric_(symmetric),
      matrix_entries_(matrix_entries) {}

std::optional<Factorisation::ZeroPivot> Factorisation::factor(SeqMatrix& matrix, const MatFactorInfo& info) {
  require(matrix.entries() == matrix_entries_, Failure::wrong_state,
          "The nonzero pattern has changed since the symbolic factorisation");
  Operation operation("MatLUFactorNumeric", {}, Side::device);
  const Scalar* const values = matrix.read(operation);
  PivotShifts shifts(info, !symmetric_, [&] {
    return operation.reduce(DominantShift{{}, size(), matrix.rows(Side::device), values}).at[0];
  });
  using Against = SmallPivots::Against;
  const bool boosts = shifts.type() == MAT_SHIFT_INBLOCKS;
  const Against against = shifts.type() == MAT_SHIFT_NONE ? Against::one
                          : symmetric_                    ? Against::upper_entries
                                                          : Against::all_entries;
  const SmallPivots small{
      {}, size(), lu_.arrays(), info.zeropivot, against, shifts.type() == MAT_SHIFT_POSITIVE_DEFINITE};
  bool has_small_pivot = false;
  do {
    lu_.factor(context().mailbox, values, matrix_entries_, shifts.amount(),
               boosts ? PivotBoost{info.zeropivot, info.shiftamount} : PivotBoost{});
    has_small_pivot = !boosts && operation.reduce(small).at[0] > 0;
  } while (shifts.advance(has_small_pivot));
  if (shifts.tries() > 0)
    inform(matrix.mat(), "The diagonal is shifted by ", shifts.amount(), ", after ", shifts.tries(), " tries");
  const std::optional<ZeroPivot> found =
      has_small_pivot ? std::optional(first_small_pivot(operation, info)) : std::nullopt;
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
  return {size(), pivots, lu_.arrays().values, entries(), lu_.arrays().pattern.diagonal};
}

void Factorisation::get_pivots(Vec pivots) const {
  Operation operation("MatGetDiagonal", {writes(pivots)}, Side::device);
  operation.for_each(pivots_into(operation.array(0)));
  operation.finish(0);
}

std::unique_ptr<Recordable> Factorisation::recordable(bool transposed) {
  return std::make_unique<Solver>(*this, transposed);
}

void Factorisation::solve_half(Half half, Vec b, Vec x) {
  call(VecSetErrorIfLocked(x, 3));
  Operation operation("MatSolve", {revisits(reads(b)), revisits(writes(x))}, Side::device);
  lu_.prepare(false);
  // The two halves of a symmetric solve share the pivots' square roots, and meet in the factor's own order.
  const Arena::Scope room(context().device->arena);
  auto* const roots = room.take<Scalar>(size());
  auto* const middle = room.take<Scalar>(size());
  operation.for_each(pivots_into(roots));
  operation.for_each(Map<formula::SqrtAbs>{size(), roots, {{roots}}, {}});
  if (half == Half::lower) {
    lu_.solve_half(Half::lower, operation.array(0), middle);
    operation.for_each(Map<formula::Divide>{size(), operation.array(1), {{middle, roots}}, {{}, Scalar(0)}});
  } else {
    operation.for_each(Map<formula::Multiply>{size(), middle, {{operation.array(0), roots}}, {}});
    lu_.solve_half(Half::upper, middle, operation.array(1));
  }
  operation.finish(static_cast<double>(entries()));
}

}  // namespace cudamanaged
