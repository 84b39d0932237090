// The preconditioners that solve on sets of rows, each with a sequential solver of its own.
#include <petsc/private/pcasmimpl.h>
#include "reader/reader.hpp"

namespace cudamanaged {

namespace {

enum List : Hash { block_rows = 11, taken, given };

/// Gives the rows of the blocks from `first` up to `end` to their solver, and takes its result.
using Placing = std::function<node::Stage(PetscInt first, PetscInt end, Node solver)>;

/// One block-diagonal solver if the blocks are alike, and otherwise one stage for each.
Node read_blocks(const Reader& reader, PC pc, PetscInt count, KSP* solvers, bool transposed, const Placing& place) {
  const bool is_spread = reader.merges && size_of(comm_of(pc)) > 1;
  const auto read_all = [&](bool to_join) {
    Reader of_block = reader;
    of_block.wants_data = reader.wants_data || to_join;
    std::vector<Node> blocks(count);
    std::transform(solvers, solvers + count, blocks.begin(),
                   [&](KSP solver) { return of_block.solver(solver, transposed); });
    return blocks;
  };
  const auto placed = [&](Node solver) -> Node {
    const node::Stage stage = place(0, count, std::move(solver));
    return stage.from ? node::Stages{{stage}} : stage.solver;
  };
  if (count == 1 && !is_spread) return placed(read_all(false).front());
  if (reader.joins_blocks || is_spread) {
    const std::vector<Node> blocks = read_all(true);
    const auto on_the_host =
        std::find_if(blocks.begin(), blocks.end(), [](const Node& block) { return block.obstacle() != nullptr; });
    if (const Node joined = on_the_host == blocks.end() ? join(blocks) : Node()) {
      reader.sources.has_joined_blocks = true;
      return placed(joined);
    }
    if (is_spread)
      return on_the_host != blocks.end()
                 ? *on_the_host
                 : on_host("the blocks of ", object(pc)->type_name, " differ, or make sums of their own");
  }
  node::Stages stages;
  for (const Node& block : read_all(false)) {
    const auto k = static_cast<PetscInt>(stages.stages.size());
    stages.stages.push_back(place(k, k + 1, block));
  }
  return stages;
}

/// The rows of some subdomains, one after another. A row is left out if it is another rank's and `only_own`, or is not
/// among a subdomain's `inner` rows.
std::pair<Hash, IndexSource> list_subdomains(PC pc, List which, PetscInt first, PetscInt end, bool only_own,
                                             const IS* inner) {
  const IS* const sets = static_cast<const PC_ASM*>(pc->data)->is;
  PetscLayout layout = pc->pmat->rmap;
  IndexSource list{0, static_cast<std::size_t>(layout->N), size_of(comm_of(pc)) > 1};
  Hash stamp = mix(which, id_of(pc), only_own ? 1 : 0);
  for (PetscInt k = first; k < end; ++k) {
    PetscInt length = 0;
    call(ISGetLocalSize(sets[k], &length));
    list.count += length;
    stamp = mix(stamp, stamp_of(sets[k]), inner ? stamp_of(inner[k]) : 0);
  }
  list.list = [=](const auto& put) {
    for (PetscInt k = first; k < end; ++k) {
      const IndexList rows(sets[k]);
      std::vector<PetscInt> kept;
      if (inner) {
        const IndexList inner_rows(inner[k]);
        kept.assign(inner_rows.data(), inner_rows.data() + inner_rows.size());
        std::sort(kept.begin(), kept.end());
      }
      std::for_each(rows.data(), rows.data() + rows.size(), [&](PetscInt row) {
        const bool is_own = row >= layout->rstart && row < layout->rend;
        put((is_own || !only_own) && (!inner || std::binary_search(kept.begin(), kept.end(), row)) ? row : -1);
      });
    }
  };
  return {stamp, list};
}

}  // namespace

Node read_block_jacobi(const Reader& reader, PC pc, bool transposed) {
  PetscInt total = 0;
  PetscInt count = 0;
  KSP* solvers = nullptr;
  call(PCBJacobiGetTotalBlocks(pc, &total, nullptr));
  if (total < size_of(comm_of(pc))) return on_host("a block of bjacobi spans several ranks");
  call(PCBJacobiGetSubKSP(pc, &count, nullptr, &solvers));
  if (count == 0) return on_host("a rank has no block");
  if (count == 1) call(KSPSetReusePreconditioner(solvers[0], pc->reusepreconditioner));  // As PCApply() does.
  const auto rows_of = [solvers](PetscInt k) { return solvers[k]->pc->pmat->rmap->n; };
  PetscInt next_row = 0;
  return read_blocks(
      reader, pc, count, solvers, transposed, [&](PetscInt first, PetscInt end, const Node& solver) -> node::Stage {
        if (end - first == count) return {{}, {}, solver};
        const PetscInt rows = rows_of(first);
        const PetscInt start = std::exchange(next_row, next_row + rows);
        const auto list = [=](const auto& put) {
          for (PetscInt row = start; row < start + rows; ++row) put(row);
        };
        const node::Indices range =
            reader.indices(mix(block_rows, id_of(solvers[first]), start),
                           {static_cast<std::size_t>(rows), static_cast<std::size_t>(pc->pmat->rmap->n), false, list});
        return {range, range, solver};
      });
}

// Restricted additive Schwarz, and its variants (Cai and Sarkis, SIAM J. Sci. Comput. 21, 1999).
Node read_schwarz(const Reader& reader, PC pc, bool transposed) {
  if (!reader.reaches(comm_of(pc))) return on_host(several_ranks);
  const auto& schwarz = *static_cast<const PC_ASM*>(pc->data);
  if (schwarz.n_local_true > 1 && schwarz.loctype != PC_COMPOSITE_ADDITIVE)
    return on_host("the subdomains of asm are multiplicative");
  const PCASMType takes_overlap = transposed ? PC_ASM_INTERPOLATE : PC_ASM_RESTRICT;
  const PCASMType gives_overlap = transposed ? PC_ASM_RESTRICT : PC_ASM_INTERPOLATE;
  const IS* const inner = schwarz.lprolongation && schwarz.type != gives_overlap ? schwarz.is_local : nullptr;
  return read_blocks(
      reader, pc, schwarz.n_local_true, schwarz.ksp, transposed,
      [&](PetscInt first, PetscInt end, const Node& solver) -> node::Stage {
        const auto [from_stamp, from] =
            list_subdomains(pc, taken, first, end, (schwarz.type & takes_overlap) == 0, nullptr);
        const auto [to_stamp, to] = list_subdomains(pc, given, first, end, (schwarz.type & gives_overlap) == 0, inner);
        if (reader.is_split(comm_of(pc)))
          return {{},
                  {},
                  node::Chain{reader.fetch(from_stamp, from, pc->pmat->rmap, false),
                              node::Chain{solver, reader.fetch(to_stamp, to, pc->pmat->rmap, true)}}};
        return {reader.indices(from_stamp, from), reader.indices(to_stamp, to), solver, {}, 1, false, true};
      });
}

// Every rank has the whole system, and the first one's copy serves.
Node read_redundant(const Reader& reader, PC pc, bool transposed) {
  if (!reader.reaches(comm_of(pc))) return on_host(several_ranks);
  KSP inner = nullptr;
  call(PCRedundantGetKSP(pc, &inner));
  if (!on_all_ranks(comm_of(pc), size_of(comm_of(inner)) == 1))
    return on_host("a copy of redundant spans several ranks");
  Reader of_copy = reader;
  of_copy.is_absent = reader.is_absent || rank_in(comm_of(pc)) > 0;
  Node copy = of_copy.solver(inner, transposed);
  if (!reader.is_split(comm_of(pc))) return copy;
  const PetscInt rows = of_copy.is_absent ? 0 : pc->pmat->rmap->N;
  const IndexSource all{static_cast<std::size_t>(rows), 0, true, [rows](const auto& put) {
                          for (PetscInt row = 0; row < rows; ++row) put(row);
                        }};
  const Hash stamp = mix(block_rows, id_of(pc));
  return node::Chain{reader.fetch(stamp, all, pc->pmat->rmap, false),
                     node::Chain{copy, reader.fetch(stamp, all, pc->pmat->rmap, true)}};
}

}  // namespace cudamanaged
