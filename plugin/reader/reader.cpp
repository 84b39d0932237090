#include "reader/reader.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "vec/type.hpp"

namespace cudamanaged {

namespace {

Node read_identity(const Reader&, PC, bool) { return node::Identity{}; }

Node read_inner_solver(const Reader& reader, PC pc, bool transposed) {
  if (!reader.reaches(comm_of(pc))) return on_host(several_ranks);
  KSP inner = nullptr;
  call(PCKSPGetKSP(pc, &inner));
  return reader.solver(inner, transposed);
}

constexpr std::pair<std::string_view, ReadPreconditioner*> preconditioners[] = {
    {PCNONE, read_identity},
    {PCJACOBI, read_jacobi},
    {PCPBJACOBI, read_point_blocks},
    {PCVPBJACOBI, read_point_blocks},
    {PCILU, read_factors},
    {PCICC, read_factors},
    {PCLU, read_factors},
    {PCCHOLESKY, read_factors},
    {PCSOR, read_sor},
    {PCBJACOBI, read_block_jacobi},
    {PCASM, read_schwarz},
    {PCREDUNDANT, read_redundant},
    {PCFIELDSPLIT, read_field_split},
    {PCMG, read_multigrid},
    {PCGAMG, read_multigrid},
    {PCFUSEDAMG, read_fused_amg},
    {PCKSP, read_inner_solver},
};

}  // namespace

bool is_lagged(PC pc) {
  return pc->reusepreconditioner && state_number(pc->pmat) != petsc_version::state_at_set_up(pc);
}

Node Reader::preconditioner(PC pc, bool transposed) const {
  set_up_preconditioner(pc);
  for (const auto& [type, read] : preconditioners) {
    if (type != object(pc)->type_name) continue;
    Node tree = read(*this, pc, transposed);
    return pc->failedreason && !tree.obstacle() ? on_host("the set-up of ", type, " has failed") : tree;
  }
  return on_host("the preconditioner ", object(pc)->type_name, " cannot be recorded");
}

Node Reader::null_space(MatNullSpace space, MPI_Comm comm) const {
  if (!reaches(comm)) return on_host(several_ranks);
  if (space->remove) return on_host("a null space has a function of its own");
  node::NullSpace removal{space->has_cnst == PETSC_TRUE};
  for (PetscInt k = 0; k < space->n; ++k) {
    if (!is_standard(space->vecs[k]) && (merges || !VecState::find(space->vecs[k])))
      return on_host("a null space has a Vec of another type");
    removal.vectors.push_back(sources.values(space->vecs[k], is_absent));
  }
  return removal;
}

node::Indices Reader::indices(IS set, PetscLayout layout) const {
  PetscInt count = 0;
  call(ISGetLocalSize(set, &count));
  const auto list = [set](const auto& put) {
    const IndexList all(set);
    std::for_each(all.data(), all.data() + all.size(), put);
  };
  return indices(stamp_of(set), {static_cast<std::size_t>(count), static_cast<std::size_t>(layout->N),
                                 size_of(layout->comm) > 1, list});
}

}  // namespace cudamanaged
