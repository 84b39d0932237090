// VecGetSubVector(): a slice where the indices allow, and otherwise a copy gathered on the device.
#include <array>

#include "vec/exchange.hpp"
#include "vec/index_sets.hpp"
#include "vec/ops.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

void move_entries(const char* name, Exchange& exchange, Exchange::Direction direction, Vec from, const Use& to) {
  Operation operation(name, {reads(from), to});
  exchange.run(operation, direction, operation.array(0), operation.array(1), Merge::insert);
  operation.finish(0);
}

/// The exchange that gathers an index set's entries from Vecs of one layout. It is attached to the set.
struct Gathering {
  static constexpr const char* attached_as = "cudamanaged_gathering";
  using Key = std::tuple<std::size_t, MPI_Comm, PetscInt, PetscInt>;

  Key key;
  std::shared_ptr<Exchange> exchange;
};

/// Collective.
std::shared_ptr<Exchange> exchange_for(Vec whole, IS indices) {
  const Gathering::Key key{fingerprint(indices), comm_of(whole), whole->map->rstart, whole->map->n};
  const auto* const known = attached<Gathering>(indices, Gathering::attached_as);
  if (on_all_ranks(comm_of(whole), known && known->key == key) && known) return known->exchange;
  const IndexList wanted(indices);
  auto exchange = std::make_shared<Exchange>(make_sf(whole->map, wanted.size(), wanted.data()));
  attach(indices, Gathering::attached_as, std::make_unique<Gathering>(Gathering{key, exchange}));
  return exchange;
}

void get_subvector(Vec whole, IS indices, Vec* result) {
  const VecState& state = VecState::of(whole);
  PetscInt size = 0;
  PetscInt global_size = 0;
  PetscInt block_size = 1;
  PetscInt start = 0;
  PetscBool contiguous = PETSC_FALSE;
  call(ISGetLocalSize(indices, &size));
  call(ISGetSize(indices, &global_size));
  call(ISGetBlockSize(indices, &block_size));
  call(ISContiguousLocal(indices, whole->map->rstart, whole->map->rend, &start, &contiguous));
  PetscInt least = 0;
  PetscInt most = -1;
  if (size > 0) call(ISGetMinMax(indices, &least, &most));

  const PetscInt whole_block_size = PetscAbsInt(whole->map->bs);
  std::array<int, 3> agreed{contiguous ? 1 : 0, size % whole_block_size == 0 ? 1 : 0,
                            least >= 0 && most < whole->map->N ? 1 : 0};
  call_mpi(MPI_Allreduce(MPI_IN_PLACE, agreed.data(), 3, MPI_INT, MPI_MIN, comm_of(whole)));
  const auto [all_contiguous, all_whole_blocks, all_in_range] = agreed;
  require(all_in_range, Failure::out_of_range, "The index set reaches outside the Vec's ", whole->map->N, " entries");
  if (block_size == 1 && all_contiguous && all_whole_blocks) block_size = whole_block_size;

  OwnedVec part;
  if (all_contiguous) {
    const auto slice = [&](std::size_t) { return state.slice(size > 0 ? start : 0); };
    part = create_vec(comm_of(whole), block_size, size, global_size, slice);
    if (whole->lock != 0) call(VecLockReadPush(part));
  } else {
    const std::shared_ptr<Exchange> exchange = exchange_for(whole, indices);
    part = create_vec(comm_of(whole), block_size, size, global_size, View::zeros);
    move_entries("VecGetSubVector", *exchange, Exchange::Direction::to_copies, whole, writes(part));
    VecState::of(part).gathered_by = exchange;
  }
  VecState::of(part).state_when_taken = state_number(part.get());
  *result = part.release();
}

/// VecRestoreSubVector() destroys the part afterwards.
void restore_subvector(Vec whole, IS, Vec* part) {
  const VecState& state = VecState::of(*part);
  state.require_restored(Access::write, "VecRestoreSubVector");
  if (state_number(*part) == state.state_when_taken) return;
  if (state.gathered_by) {
    call(VecSetErrorIfLocked(whole, 1));
    move_entries("VecRestoreSubVector", *state.gathered_by, Exchange::Direction::to_owners, *part, updates(whole));
  }
  call(PetscObjectStateIncrease(object(whole)));
}

}  // namespace

void set_subvector_ops(_VecOps& ops) {
  ops.getsubvector = entry<get_subvector>;
  ops.restoresubvector = entry<restore_subvector>;
}

}  // namespace cudamanaged
