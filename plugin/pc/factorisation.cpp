#include "pc/factorisation.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/sweep/fill.hpp"
#include "kernels/vector/formulas.hpp"

namespace cudamanaged {

Factorisation::Permutation::Permutation(IS order, std::int32_t size) : host(size), host_inverse(size) {
  std::iota(host.begin(), host.end(), 0);
  if (order) {
    const IndexList indices(order);
    require(indices.size() == size, Failure::wrong_size, "The ordering has ", indices.size(), " entries, not ", size);
    std::copy_n(indices.data(), size, host.begin());
  }
  for (std::int32_t k = 0; k < size; ++k) host_inverse.at(host[k]) = k;
  if (std::is_sorted(host.begin(), host.end())) return;
  device = {context().device, host, "matrix indices"};
  device_inverse = {context().device, host_inverse, "matrix indices"};
}

std::unique_ptr<Factorisation> Factorisation::analyse(SeqMatrix& matrix, MatFactorType type, IS rows, IS columns,
                                                      PetscInt levels) {
  const Csr& csr = matrix.csr();
  if (csr.rows != csr.columns || csr.rows == 0) return nullptr;
  Permutation row_order(rows, csr.rows);
  Permutation column_order(columns, csr.rows);
  RearrangedCsr pattern = permute(csr, row_order.host, column_order.host_inverse);
  const std::vector<std::int32_t> diagonal = find_diagonal(pattern.view());
  if (std::find(diagonal.begin(), diagonal.end(), -1) != diagonal.end()) return nullptr;

  if (type == MAT_FACTOR_ICC) pattern = mirror_upper_triangle(pattern);
  if (type == MAT_FACTOR_LU && csr.rows <= FactorLu::max_rows) {
    pattern = fill_completely(pattern);
  } else {
    const PetscInt most = type == MAT_FACTOR_LU ? csr.rows : std::min<PetscInt>(levels, csr.rows);
    pattern = add_fill(std::move(pattern), static_cast<std::int32_t>(most));
  }
  return std::unique_ptr<Factorisation>(
      new Factorisation(std::move(row_order), std::move(column_order), pattern, matrix.entries()));
}

Factorisation::Factorisation(Permutation rows, Permutation columns, const RearrangedCsr& pattern,
                             std::size_t matrix_entries)
    : rows_(std::move(rows)),
      columns_(std::move(columns)),
      lu_(context().device, pattern.view()),
      value_index_(context().device, pattern.value_index, "matrix indices"),
      matrix_entries_(matrix_entries) {
  for (Array<Scalar>& array : work_)
    array = {context().device, MemoryKind::device, static_cast<std::size_t>(pattern.columns)};
}

bool Factorisation::factor(SeqMatrix& matrix, const MatFactorInfo& info) {
  require(matrix.entries() == matrix_entries_, Failure::wrong_state,
          "The nonzero pattern has changed since the symbolic factorisation");
  const auto shift = static_cast<MatFactorShiftType>(info.shifttype);
  const LuArrays& arrays = lu_.arrays();
  Operation operation("MatLUFactorNumeric", {}, Side::device);
  operation.for_each(Gather{entries(), arrays.values, matrix.read(operation), matrix_entries_, value_index_.data()});
  lu_.factor(shift == MAT_SHIFT_INBLOCKS ? PivotBoost{info.zeropivot, info.shiftamount} : PivotBoost{});
  const SuspectPivots suspects{
      {}, work_[0].size(), arrays, info.zeropivot, shift != MAT_SHIFT_NONE, shift == MAT_SHIFT_POSITIVE_DEFINITE};
  const bool sound = shift == MAT_SHIFT_INBLOCKS || operation.reduce(suspects).at[0] == 0;
  operation.finish(2 * static_cast<double>(entries()));
  return sound;
}

void Factorisation::get_pivots(Vec pivots) const {
  Operation operation("MatGetDiagonal", {writes(pivots)}, Side::device);
  operation.for_each(
      Gather{work_[0].size(), operation.array(0), lu_.arrays().values, entries(), lu_.arrays().diagonal});
  operation.finish(0);
}

void Factorisation::scale_by_pivots(Operation& operation, Scalar* x, bool divide) {
  const std::size_t size = work_[0].size();
  const Arena::Scope room(context().device->arena);
  auto* const roots = room.take<Scalar>(size);
  operation.for_each(Gather{size, roots, lu_.arrays().values, entries(), lu_.arrays().diagonal});
  operation.for_each(Map<formula::SqrtAbs>{size, roots, {{roots}}, {}});
  if (divide) {
    operation.for_each(Map<formula::Divide>{size, x, {{x, roots}}, {{}, Scalar(0)}});
  } else {
    operation.for_each(Map<formula::Multiply>{size, x, {{x, roots}}, {}});
  }
}

void Factorisation::solve(const char* name, Solve what, Vec b, Vec x) {
  Operation operation(name, {revisits(reads(b)), revisits(writes(x))}, Side::device);
  const std::size_t size = work_[0].size();
  const bool transposed = what == Solve::transposed;
  // The two halves of a symmetric solve meet in the factor's own order.
  const std::int32_t* const order_in =
      what == Solve::backward ? nullptr : (transposed ? columns_ : rows_).device.data();
  const std::int32_t* const order_out =
      what == Solve::forward ? nullptr : (transposed ? rows_ : columns_).device_inverse.data();
  const auto move = [&](Scalar* to, const Scalar* from, const std::int32_t* order) {
    order ? operation.for_each(Gather{size, to, from, size, order})
          : operation.for_each(Map<formula::Identity>{size, to, {{from}}, {}});
  };

  const Scalar* in = operation.array(0);
  if (order_in || !DeviceLu::accepts(in) || what == Solve::backward) {
    Scalar* const staged = work_[what == Solve::backward ? 1 : 0].data();
    move(staged, in, order_in);
    in = staged;
  }
  Scalar* const middle = work_[1].data();
  Scalar* const result = operation.array(1);
  Scalar* out = order_out || !DeviceLu::accepts(result) ? work_[0].data() : result;
  if (what != Solve::backward) lu_.solve(transposed ? Triangle::upper : Triangle::lower, transposed, in, middle);
  if (what == Solve::forward || what == Solve::backward) scale_by_pivots(operation, middle, what == Solve::forward);
  if (what == Solve::forward) {
    out = middle;
  } else {
    lu_.solve(transposed ? Triangle::lower : Triangle::upper, transposed, middle, out);
  }
  if (out != result) move(result, out, order_out);
  operation.finish(2 * static_cast<double>(entries()) - static_cast<double>(size));
}

}  // namespace cudamanaged
