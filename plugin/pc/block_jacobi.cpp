// PETSc's block Jacobi places its blocks' Vecs on the host's array, except to apply a rank's only block. With our Vecs
// they stand on slices instead.
#include <petsc/private/matimpl.h>
#include <petsc/private/pcimpl.h>
#include <petscksp.h>

#include "exec/put_off_waits.hpp"
#include "exec/vec_state.hpp"
#include "intrusions/type_lists.hpp"
#include "pc/known_code.hpp"
#include "petsc/handles.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

Constructor<PC> construct_plain = nullptr;
Constructor<PC> set_up_plain = nullptr;

/// Attached at the first set-up with a matrix of our Vecs.
struct Blocks {
  static constexpr const char* attached_as = "cudamanaged_blocks";

  _PCOps plain{};
  std::vector<std::array<OwnedVec, 2>> vecs;  ///< The input and the output of each block, with no array of their own.
};

/// Stands a Vec on part of another for the length of a scope.
class Placement {
 public:
  Placement(Vec part, const VecState& whole, std::size_t offset) : part_(part) {
    VecState::of(part).place(whole.slice(offset));
    call(PetscObjectStateIncrease(object(part)));
  }
  ~Placement() { static_cast<void>(VecResetArray(part_)); }
  Placement(const Placement&) = delete;
  Placement& operator=(const Placement&) = delete;

 private:
  Vec part_;
};

void make_vecs(std::array<OwnedVec, 2>& vecs, KSP solver) {
  Mat matrix = nullptr;
  call(KSPGetOperators(solver, nullptr, &matrix));
  const PetscInt size = matrix->rmap->n;
  if (vecs[0] && vecs[0]->map->n == size) return;
  for (OwnedVec& vec : vecs)
    vec = create_vec(PETSC_COMM_SELF, PetscAbsInt(matrix->rmap->bs), size, size, [](std::size_t) { return View(); });
}

void solve(PC pc, KSP block, Vec x, Vec y) {
  call(PetscLogEventBegin(PC_ApplyOnBlocks, block, x, y, nullptr));
  call(KSPSolve(block, x, y));
  call(KSPCheckSolve(block, pc, y));
  call(PetscLogEventEnd(PC_ApplyOnBlocks, block, x, y, nullptr));
}

void solve_transposed(PC pc, KSP block, Vec x, Vec y) {
  call(PetscLogEventBegin(PC_ApplyTransposeOnBlocks, block, x, y, nullptr));
  call(KSPSolveTranspose(block, x, y));
  call(KSPCheckSolve(block, pc, y));
  call(PetscLogEventEnd(PC_ApplyTransposeOnBlocks, block, x, y, nullptr));
}

template <PetscErrorCode (*Apply)(PC, Vec, Vec)>
void apply_half(PC, KSP block, Vec x, Vec y) {
  PC inner = nullptr;
  call(KSPGetPC(block, &inner));
  call(Apply(inner, x, y));
}

template <auto Member, void (*OnBlock)(PC, KSP, Vec, Vec)>
void apply(PC pc, Vec x, Vec y) {
  Blocks& blocks = *attached<Blocks>(pc, Blocks::attached_as);
  const VecState* const in = VecState::find(x);
  const VecState* const out = VecState::find(y);
  if (!in || !out) return call((blocks.plain.*Member)(pc, x, y));
  in->require_restored(Access::read, "PCApply");
  out->require_restored(Access::write, "PCApply");
  PetscInt count = 0;
  KSP* solvers = nullptr;
  call(PCBJacobiGetSubKSP(pc, &count, nullptr, &solvers));
  blocks.vecs.resize(count);
  std::size_t offset = 0;
  for (PetscInt k = 0; k < count; ++k) {
    std::array<OwnedVec, 2>& vecs = blocks.vecs[k];
    make_vecs(vecs, solvers[k]);
    const Placement from(vecs[0], *in, offset);
    const Placement to(vecs[1], *out, offset);
    // Our own call of KSPSolve() is not redirected.
    const PutOffWaits waits(PutOffWaits::active() && runs_only_known_code(solvers[k], vecs[0], vecs[1]));
    OnBlock(pc, solvers[k], vecs[0], vecs[1]);
    offset += vecs[0]->map->n;
  }
  call(PetscObjectStateIncrease(object(y)));
}

/// Leaves alone an entry that is ours already.
template <auto Member, void (*OnBlock)(PC, KSP, Vec, Vec)>
void replace(PC pc, Blocks& blocks) {
  constexpr auto ours = entry<apply<Member, OnBlock>>;
  if (*pc->ops.*Member != ours) blocks.plain.*Member = std::exchange(*pc->ops.*Member, ours);
}

void set_up(PC pc) {
  call(set_up_plain(pc));
  PetscInt total = 0;
  call(PCBJacobiGetTotalBlocks(pc, &total, nullptr));
  const bool blocks_span_ranks = total < size_of(comm_of(pc));
  if (blocks_span_ranks || !names_our_type(pc->pmat->defaultvectype)) return;
  if (!attached<Blocks>(pc, Blocks::attached_as)) attach(pc, Blocks::attached_as, std::make_unique<Blocks>());
  Blocks& blocks = *attached<Blocks>(pc, Blocks::attached_as);
  replace<&_PCOps::apply, solve>(pc, blocks);
  replace<&_PCOps::applytranspose, solve_transposed>(pc, blocks);
  replace<&_PCOps::applysymmetricleft, apply_half<PCApplySymmetricLeft>>(pc, blocks);
  replace<&_PCOps::applysymmetricright, apply_half<PCApplySymmetricRight>>(pc, blocks);
}

void construct(PC pc) {
  call(construct_plain(pc));
  set_up_plain = std::exchange(pc->ops->setup, entry<set_up>);
}

}  // namespace

void register_block_jacobi() {
  construct_plain = preconditioner_constructor(PCBJACOBI);
  call(PCRegister(PCBJACOBI, entry<construct>));
}

}  // namespace cudamanaged
