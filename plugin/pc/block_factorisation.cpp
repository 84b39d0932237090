#include "pc/block_factorisation.hpp"

#include "kernels/sweep/block_elimination.hpp"

namespace cudamanaged {

std::unique_ptr<BlockFactorisation> BlockFactorisation::analyse(SeqMatrix& matrix, MatFactorType type, IS rows,
                                                                IS columns, PetscInt levels) {
  if (matrix.block() > EliminateBlocks::max_block) return nullptr;
  Operation operation("MatILUFactorSymbolic", {}, Side::device);
  std::optional<FactorPattern> found = factor_pattern_of(matrix, type, rows, columns, levels);
  if (!found) return nullptr;
  auto made = std::make_unique<BlockFactorisation>(matrix, std::move(*found));
  operation.finish(0);
  return made;
}

BlockFactorisation::BlockFactorisation(const SeqMatrix& matrix, FactorPattern found)
    : lu_(context().device, std::move(found.pattern), matrix.block(), std::move(found.rows), std::move(found.columns)),
      matrix_entries_(matrix.entries()) {}

bool BlockFactorisation::factor(SeqMatrix& matrix) {
  require(matrix.entries() == matrix_entries_, Failure::wrong_state,
          "The nonzero pattern has changed since the symbolic factorisation");
  Operation operation("MatLUFactorNumeric", {}, Side::device);
  const bool is_sound = lu_.factor(context().mailbox, matrix.read(operation), matrix_entries_);
  operation.finish(2 * static_cast<double>(entries()) * matrix.block());
  return is_sound;
}

Prepare BlockFactorisation::solver(bool transposed) {
  return [this, transposed](const Binding& binding) {
    ScaledSweeps& sweeps = lu_.sweeps(context().mailbox, transposed);
    binding.built_in.add(serial_number_, transposed, binding.columns > 1 ? sweeps.make_room(binding.columns) : nullptr);
    return operator_of(engine(), sweeps.rows().rows, 2 * static_cast<double>(entries()),
                       [&sweeps](const Columns& columns) { sweeps.solve_both(columns, 1, false); });
  };
}

}  // namespace cudamanaged
