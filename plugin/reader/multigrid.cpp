// PETSc's geometric and algebraic multigrid, whose levels the host has set up.
#include <petsc/private/kspimpl.h>
#include <petsc/private/pcmgimpl.h>
#include "reader/reader.hpp"

namespace cudamanaged {

namespace {

/// Whether the residual is b - A x.
bool has_usual_residual(const PC_MG_Levels& level, bool transposed) {
  const auto function = transposed ? level.residualtranspose : level.residual;
  return !function || function == (transposed ? PCMGResidualTransposeDefault : PCMGResidualDefault);
}

}  // namespace

/// The cycle zeroes the guess, and KSPSolve() sees that, even if a DM has told the solver that it has one.
static Node read_coarsest(const Reader& reader, KSP ksp, bool transposed) {
  const auto restore = [was_zero = std::exchange(ksp->guess_zero, PETSC_TRUE)](KSP changed) {
    changed->guess_zero = was_zero;
  };
  const std::unique_ptr<_p_KSP, decltype(restore)> on_exit(ksp, restore);
  return reader.solver(ksp, transposed, true);
}

Node read_multigrid(const Reader& reader, PC pc, bool transposed) {
  if (!reader.reaches(comm_of(pc))) return on_host(several_ranks);
  const auto& multigrid = *static_cast<const PC_MG*>(pc->data);
  if (multigrid.am != PC_MG_MULTIPLICATIVE || multigrid.cyclesperpcapply != 1)
    return on_host("multigrid does something other than one V- or W-cycle");
  PC_MG_Levels* const* const levels = multigrid.levels;
  const PetscInt count = levels[0]->levels;
  const auto is_usual = [&](const PC_MG_Levels* level) {
    return level->smoothd && size_of(comm_of(level->smoothd)) == size_of(comm_of(pc)) && !level->cr &&
           has_usual_residual(*level, transposed);
  };
  if (!on_all_ranks(comm_of(pc), std::all_of(levels, levels + count, is_usual)))
    return on_host("a level of multigrid has a residual or a communicator of its own");

  Node cycle = read_coarsest(reader, transposed ? levels[0]->smoothu : levels[0]->smoothd, transposed);
  for (PetscInt k = 1; k < count; ++k) {
    const PC_MG_Levels& level = *levels[k];
    KSP first = transposed ? level.smoothu : level.smoothd;
    KSP last = transposed ? level.smoothd : level.smoothu;
    const Node down = reader.solver(first, transposed, true);
    const Node up = last == first ? down : reader.solver(last, transposed, true);
    Mat matrix = level.A ? level.A : level.smoothu->pc->mat;
    // Either transfer may be given as its transpose.
    Mat restriction = transposed ? level.interpolate : level.restrct;
    Mat interpolation = transposed ? level.restrct : level.interpolate;
    const PetscInt rows = matrix->rmap->N;
    const bool is_revisited = k + 1 < count && levels[k + 1]->cycles > 1;
    cycle = node::Cycle{reader.matrix(matrix, transposed),
                        down,
                        up,
                        reader.matrix(restriction, restriction->rmap->N == rows),
                        reader.matrix(interpolation, interpolation->rmap->N != rows),
                        cycle,
                        k == 1 ? 1 : static_cast<int>(level.cycles)};
    if (last->guess_zero || (is_revisited && first->guess_zero))
      cycle = on_host("a smoother of multigrid discards its guess");
  }
  return cycle;
}

}  // namespace cudamanaged
