#include "reader/reader.hpp"
#include "fastest/replacement.hpp"
#include "pc/late_factorisations.hpp"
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
  if (!LateFactorisations::has(pc)) set_up_preconditioner(pc);
  if (PC fused = Replacement::standing_in_for(pc)) return read_fused_amg(*this, fused, transposed);
  for (const auto& [type, read] : preconditioners) {
    if (type != object(pc)->type_name) continue;
    Node tree = read(*this, pc, transposed);
    return pc->failedreason && !tree.obstacle() ? on_host("the set-up of ", type, " has failed") : tree;
  }
  return on_host("the preconditioner ", object(pc)->type_name, " cannot be recorded");
}

Node Reader::null_space(MatNullSpace space, Mat mat) const {
  if (!reaches(comm_of(mat))) return on_host(several_ranks);
  if (space->remove) return on_host("a null space has a function of its own");
  node::NullSpace removal{space->has_cnst == PETSC_TRUE, {}, is_split(comm_of(mat)) ? mat->rmap->N : 0};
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
  const bool is_local = is_split(layout->comm);
  if (is_local) {
    PetscInt least = 0;
    PetscInt most = 0;
    call(ISGetMinMax(set, &least, &most));
    if (!on_all_ranks(layout->comm, count == 0 || (least >= layout->rstart && most < layout->rend))) return {};
  }
  const auto list = [set, first = is_local ? layout->rstart : 0](const auto& put) {
    const IndexList all(set);
    std::for_each(all.data(), all.data() + all.size(), [&](PetscInt index) { put(index - first); });
  };
  return indices(stamp_of(set),
                 {static_cast<std::size_t>(count), static_cast<std::size_t>(is_local ? layout->n : layout->N),
                  !is_local && size_of(layout->comm) > 1, list});
}

Node Reader::fetch(Hash stamp, const IndexSource& list, PetscLayout layout, bool returns) const {
  const auto located = [&numbers = group->numbers(), list, layout](bool wants_owner) {
    return [=, &numbers](const auto& put) {
      std::vector<PetscInt> rows_so_far(numbers.size());
      std::vector<PetscInt> shifts;  // From a rank's global rows to its group's.
      for (std::size_t rank = 0; rank < numbers.size(); ++rank) {
        shifts.push_back(rows_so_far[numbers[rank]] - layout->range[rank]);
        rows_so_far[numbers[rank]] += layout->range[rank + 1] - layout->range[rank];
      }
      list.list([&](PetscInt index) {
        const auto rank =
            std::upper_bound(layout->range, layout->range + numbers.size() + 1, index) - layout->range - 1;
        put(index < 0 ? -1 : wants_owner ? numbers[rank] : index + shifts[rank]);
      });
    };
  };
  std::size_t own_rows = 0;
  const std::vector<int>& numbers = group->numbers();
  for (std::size_t rank = 0; rank < numbers.size(); ++rank)
    own_rows += numbers[rank] == numbers[rank_in(layout->comm)] ? layout->range[rank + 1] - layout->range[rank] : 0;
  return node::Fetch{indices(mix(stamp, 1), {list.count, 0, true, located(true)}),
                     indices(mix(stamp, 2), {list.count, own_rows, true, located(false)}), returns};
}

}  // namespace cudamanaged
