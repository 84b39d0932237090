#include "pc/block_factorisation.hpp"

#include "kernels/sweep/block_elimination.hpp"

namespace cudamanaged {

class BlockFactorisation::Solver final : public Recordable {
 public:
  Solver(BlockFactorisation& factors, bool transposed) : factors_(factors), transposed_(transposed) {}

  void bind(Operation&, BuiltIn& built_in) override {
    sweeps_ = &factors_.lu_.sweeps(context().mailbox, transposed_);
    built_in.add(factors_.serial_number_, transposed_);
  }
  void apply(Gate* gate, const Scalar* x, Scalar* y) const override { apply_to_columns(Columns::one(gate, x, y)); }
  void make_room(int columns, BuiltIn& built_in) override { built_in.add(sweeps_->make_room(columns)); }
  void apply_to_columns(const Columns& columns) const override { sweeps_->solve_both(columns, 1, false); }
  double flops() const override { return 2 * static_cast<double>(factors_.entries()); }

 private:
  BlockFactorisation& factors_;
  bool transposed_;
  ScaledSweeps* sweeps_ = nullptr;
};

std::unique_ptr<BlockFactorisation> BlockFactorisation::analyse(SeqMatrix& matrix, MatFactorType type, IS rows,
                                                                IS columns, PetscInt levels) {
  if (matrix.block() > EliminateBlocks::max_block) return nullptr;
  Operation operation("MatILUFactorSymbolic", {}, Side::device);
  std::optional<FactorPattern> found = FactorPattern::of(matrix, type, rows, columns, levels);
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

std::unique_ptr<Recordable> BlockFactorisation::recordable(bool transposed) {
  return std::make_unique<Solver>(*this, transposed);
}

}  // namespace cudamanaged
