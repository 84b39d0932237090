#include "pc/factor_record.hpp"

#include "pc/factor_pattern.hpp"

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_factor_record";

void record(Mat factor, IS rows, IS columns, const MatFactorInfo* info) {
  if (!factor || !info) return;
  attach(factor, attached_as,
         std::make_unique<FactorRecord>(FactorRecord{OwnedIS::share(rows), OwnedIS::share(columns), *info,
                                                     is_false_identity(rows) || is_false_identity(columns)}));
}

template <auto Function>
void analyse(Mat factor, Mat mat, IS rows, IS columns, const MatFactorInfo* info) {
  call(onward<Function>(factor, mat, rows, columns, info));
  record(factor, rows, columns, info);
}

template <auto Function>
void analyse_symmetric(Mat factor, Mat mat, IS order, const MatFactorInfo* info) {
  call(onward<Function>(factor, mat, order, info));
  record(factor, order, order, info);
}

/// The shift may be changed between two factorisations of one pattern.
template <auto Function>
void compute(Mat factor, Mat mat, const MatFactorInfo* info) {
  call(onward<Function>(factor, mat, info));
  auto* const known = attached<FactorRecord>(factor, attached_as);
  if (!known || !info) return;
  if (std::exchange(known->late_for, std::nullopt) != state_number(mat)) known->version = next_serial_number();
  const PetscReal levels = known->info.levels;
  known->info = *info;
  known->info.levels = levels;
}

}  // namespace

const FactorRecord* FactorRecord::of(Mat factor) { return attached<FactorRecord>(factor, attached_as); }

void FactorRecord::note_late_values(Mat factor, Mat mat) {
  FactorRecord& record = *attached<FactorRecord>(factor, attached_as);
  record.version = next_serial_number();
  record.late_for = state_number(mat);
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments name templates
#define RECORDING(function, phase) CUDAMANAGED_REDIRECTION(function, entry<phase<function>>)

void record_factorisations(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {RECORDING(MatLUFactorSymbolic, analyse), RECORDING(MatILUFactorSymbolic, analyse),
       RECORDING(MatCholeskyFactorSymbolic, analyse_symmetric), RECORDING(MatICCFactorSymbolic, analyse_symmetric),
       RECORDING(MatLUFactorNumeric, compute), RECORDING(MatCholeskyFactorNumeric, compute)});
}

}  // namespace cudamanaged
