#include "pc/amg/multigrid.hpp"

#include "kernels/amg/aggregation_steps.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"
#include "solver/amg/v_cycle.hpp"

namespace cudamanaged {
namespace {

class OnOneRank final : public Multigrid {
 public:
  explicit OnOneRank(const MultigridRecipe& recipe)
      : hierarchy_(context().device, context().mailbox, recipe.settings, recipe.depth) {}

  RowFindings build(Mat mat, const Real* masses, NearNullSpace space) override {
    SeqMatrix& matrix = Parts(mat).diagonal();
    if (matrix.entries() == 0) return {matrix.csr().rows};
    Operation operation("PCSetUp", {}, Side::device);
    matrix.device_indices();
    const RowFindings findings =
        hierarchy_.build(matrix.pattern()->planned(matrix.csr()), matrix.read(operation), masses, std::move(space));
    operation.finish(0);
    return findings;
  }

  RowFindings take_values(Mat mat, const Real* masses) override {
    SeqMatrix& matrix = Parts(mat).diagonal();
    require(
        static_cast<std::int64_t>(matrix.entries()) == hierarchy_.sizes().front().entries, Failure::wrong_state,
        "The nonzero pattern has changed since the multigrid was built, with no change of the matrix's nonzero state");
    Operation operation("PCSetUp", {}, Side::device);
    const RowFindings findings = hierarchy_.take_values(matrix.read(operation), masses);
    operation.finish(0);
    return findings;
  }

  OperatorPtr cycle(const Binding& binding, bool transposed) override {
    binding.built_in.add(serial_number_, transposed, hierarchy_.has_full_precision());
    return v_cycle_of(engine(), hierarchy_, transposed);
  }

  std::vector<LevelSize> sizes() const override { return hierarchy_.sizes(); }

 private:
  Hierarchy hierarchy_;
  std::uintptr_t serial_number_ = next_serial_number();
};

}  // namespace

std::unique_ptr<Multigrid> Multigrid::make(Mat mat, const MultigridRecipe& recipe) {
  if (!is_ours(mat)) return make_led_multigrid(mat, recipe);
  if (size_of(comm_of(mat)) == 1) return std::make_unique<OnOneRank>(recipe);
  const bool is_small = mat->rmap->N <= std::max<PetscInt>(recipe.gather_rows, InvertCoarsest::max_rows);
  return is_small ? make_gathered_multigrid(mat, recipe) : make_distributed_multigrid(recipe);
}

void Multigrid::apply(bool transposed, Vec b, Vec x) {
  call(VecSetErrorIfLocked(x, 3));
  Operation operation("PCApply", {revisits(reads(b)), revisits(writes(x))}, Side::device);
  operation.require_disjoint(0, 1);
  BuiltIn unused;
  const OperatorPtr bound = cycle({operation, unused}, transposed);
  bound->apply(nullptr, operation.array(0), operation.array(1));
  operation.finish(bound->flops);
}

void add_mode(NearNullSpace& space, std::size_t rows, int mode, Vec values) {
  if (mode == 0) space.values = {context().device, MemoryKind::device, rows * space.modes};
  Operation operation("PCSetUp", {reads(values)}, Side::device);
  operation.for_each(InterleaveMode{{}, rows, space.modes, mode, operation.array(0), space.values.data()});
  operation.finish(0);
}

NearNullSpace near_null_space_of(Mat mat, MatNullSpace given, bool with_values) {
  PetscInt block_size = 1;
  call(MatGetBlockSize(mat, &block_size));
  NearNullSpace space{static_cast<int>(block_size), static_cast<int>(block_size)};
  if (!given || given->n == 0) return space;
  std::vector<Vec> vectors(given->vecs, given->vecs + given->n);
  if (given->has_cnst) vectors.insert(vectors.begin(), nullptr);
  const auto rows = static_cast<std::size_t>(mat->rmap->n);
  space.modes = static_cast<int>(vectors.size());
  space.is_given = true;
  for (int mode = 0; mode < space.modes; ++mode) {
    require_length("PCSetUp", vectors[mode], mat->rmap);
    if (with_values) add_mode(space, rows, mode, vectors[mode]);
  }
  return space;
}

RowFindings sum_over_ranks(MPI_Comm comm, RowFindings findings) {
  findings.has_stale_aggregates = findings.is_stale() ? 1 : 0;
  findings.drift = 0;
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, &findings, sizeof(findings) / sizeof(std::int32_t), MPI_INT32_T, MPI_SUM, comm));
  return findings;
}

}  // namespace cudamanaged
