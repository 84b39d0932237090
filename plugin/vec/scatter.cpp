#include "vec/scatter.hpp"

#include <petsc/private/sfimpl.h>

#include <unordered_map>

#include "exec/array_requests.hpp"
#include "intrusions/ghost_scatter.hpp"
#include "intrusions/scatter_fields.hpp"
#include "intrusions/type_lists.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {
namespace {

using Direction = Exchange::Direction;
constexpr const char* name = "VecScatter";

/// Stands for a Vec in a scatter. The slot's address is the token that PETSc gets in place of an array.
struct Slot {
  Vec vec = nullptr;
};

struct Watched {
  _PetscSFOps original;
  Slot from = {}, to = {};
  std::unique_ptr<Exchange> exchange = nullptr;
  RemapStamp stamp = {};  ///< When the exchange was made.
};

// Never destroyed, so that leaked scatters call no CUDA at exit.
auto& watched() {
  static auto& map = *new std::unordered_map<PetscSF, Watched>;
  return map;
}
/// By the address where the scatter stores an array, and by their own.
auto& slots() {
  static auto& map = *new std::unordered_map<const void*, Slot*>;
  return map;
}

std::array<std::pair<const void*, Slot*>, 4> slots_of(PetscSF sf) {
  Watched& entry = watched().at(sf);
  return {{{&source_field(sf), &entry.from},
           {&entry.from, &entry.from},
           {&target_field(sf), &entry.to},
           {&entry.to, &entry.to}}};
}

Vec vec_behind(const void* array) {
  const auto found = slots().find(array);
  return found != slots().end() && found->second == array ? found->second->vec : nullptr;
}

Merge merge_of(MPI_Op op) {
  if (op == MPI_REPLACE) return Merge::insert;
  if (op == MPIU_SUM) return Merge::add;
  return op == MPIU_MAX ? Merge::max : Merge::min;
}

/// Made again after VecScatterRemap(), which changes the indices.
Exchange& exchange_for(PetscSF sf, MPI_Datatype unit) {
  Watched& entry = watched().at(sf);
  if (!entry.exchange || entry.stamp != remap_stamp(sf)) {
    int bytes = 0;
    call_mpi(MPI_Type_size(unit, &bytes));
    entry.exchange = std::make_unique<Exchange>(sf, bytes / static_cast<int>(sizeof(PetscScalar)));
    inform(sf, "The scatter packs its messages with the plugin's kernels");
    entry.stamp = renew_remap_stamp(sf);
  }
  return *entry.exchange;
}

/// The arrays of one scatter: of our Vecs where PETSc holds a token, and otherwise as PETSc got them.
class Ends {
 public:
  Ends(const Exchange& exchange, const void* from, void* to, std::optional<Side> side)
      : operation(name, {use(exchange, from, Access::read), use(exchange, to, Access::update)}, side),
        in(vec_behind(from) ? operation.array(0) : static_cast<const Scalar*>(from)),
        out(vec_behind(to) ? operation.array(1) : static_cast<Scalar*>(to)) {}

  Operation operation;
  const Scalar* in;
  Scalar* out;

 private:
  static Use use(const Exchange& exchange, const void* array, Access access) {
    Vec vec = vec_behind(array);
    return {vec, access, vec && exchange.entries() < static_cast<std::size_t>(vec->map->n / 8)};
  }
};

template <Direction direction>
void begin(PetscSF sf, MPI_Datatype unit, PetscMemType from_type, const void* from, PetscMemType to_type, void* to,
           MPI_Op op) {
  Vec source = vec_behind(from);
  Vec target = vec_behind(to);
  // All ranks must choose alike, and can be sure only of the type of a Vec that they share.
  const auto decides = [&](Vec vec) { return vec && size_of(comm_of(vec)) >= size_of(comm_of(sf)); };
  if (decides(source) || decides(target)) {
    std::optional<Side> side;
    if (!source || !target) side = PetscMemTypeHost(source ? to_type : from_type) ? Side::host : Side::device;
    Exchange& exchange = exchange_for(sf, unit);
    Ends ends(exchange, from, to, side);
    exchange.pack(ends.operation, direction, ends.in);
    exchange.move_own(ends.operation, ends.in, ends.out, merge_of(op));  // As PETSc does, and programs count on it.
    exchange.send();
    return ends.operation.finish(0);
  }

  const OwnRequest own;
  if (spend_scatter_token(from)) {
    const PetscScalar* array = nullptr;
    call(source->ops->getarrayreadandmemtype(source, &array, &from_type));
    from = source_field(sf) = array;
  }
  if (spend_scatter_token(to)) {
    PetscScalar* array = nullptr;
    call(target->ops->getarrayandmemtype(target, &array, &to_type));
    to = target_field(sf) = array;
  }
  const _PetscSFOps& original = watched().at(sf).original;
  call((direction == Direction::to_copies ? original.BcastBegin : original.ReduceBegin)(sf, unit, from_type, from,
                                                                                        to_type, to, op));
}

template <Direction direction>
void end(PetscSF sf, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
  const Watched& entry = watched().at(sf);
  if (!vec_behind(from) && !vec_behind(to)) {
    return call((direction == Direction::to_copies ? entry.original.BcastEnd : entry.original.ReduceEnd)(sf, unit, from,
                                                                                                         to, op));
  }
  if (!entry.exchange->has_messages()) return;
  Ends ends(*entry.exchange, nullptr, to, entry.exchange->side());
  entry.exchange->receive(ends.operation, ends.out, merge_of(op));
  ends.operation.finish(0);
}

void reset(PetscSF sf) {
  Watched& entry = watched().at(sf);
  entry.exchange.reset();
  call(entry.original.Reset(sf));
}

void destroy(PetscSF sf) {
  *sf->ops = watched().at(sf).original;
  for (const auto& [address, slot] : slots_of(sf)) slots().erase(address);
  watched().erase(sf);
  call(sf->ops->Destroy(sf));
}

/// The edges within this rank, for SCATTER_FORWARD_LOCAL. PETSc's own takes its type from the options, and only a
/// watched star forest knows our tokens.
void create_local(PetscSF sf, PetscSF* result) {
  PetscInt roots = 0;
  PetscInt count = 0;
  const PetscInt* leaves = nullptr;
  const PetscSFNode* owners = nullptr;
  call(PetscSFGetGraph(sf, &roots, &count, &leaves, &owners));
  const int rank = rank_in(comm_of(sf));
  std::vector<PetscInt> own_leaves;
  std::vector<PetscSFNode> own_roots;
  for (PetscInt k = 0; k < count; ++k) {
    if (owners[k].rank != rank) continue;
    own_leaves.push_back(leaves ? leaves[k] : k);
    own_roots.push_back({0, owners[k].index});
  }
  *result = make_sf(PETSC_COMM_SELF, roots, own_roots, own_leaves.data()).release();
}

void watch(PetscSF sf) {
  if (!watched().try_emplace(sf, Watched{*sf->ops}).second) return;
  set_local_star_forest(sf, entry<create_local>);
  for (const auto& slot : slots_of(sf)) slots().insert(slot);
  sf->ops->BcastBegin = entry<begin<Direction::to_copies>>;
  sf->ops->BcastEnd = entry<end<Direction::to_copies>>;
  sf->ops->ReduceBegin = entry<begin<Direction::to_owners>>;
  sf->ops->ReduceEnd = entry<end<Direction::to_owners>>;
  sf->ops->Reset = entry<reset>;
  sf->ops->Destroy = entry<destroy>;
}

PetscErrorCode (*create_basic)(PetscSF) = nullptr;

void create_watched(PetscSF sf) {
  call(create_basic(sf));
  watch(sf);
}

}  // namespace

void watch_new_scatters() {
  create_basic = star_forest_constructor(PETSCSFBASIC);
  call(PetscSFRegister(PETSCSFBASIC, entry<create_watched>));
}

void watch_ghost_scatter(Vec global, Vec local) {
  PetscSF sf = ghost_scatter_of(global, local);
  if (sf && has_type(sf, PETSCSFBASIC)) watch(sf);
}

PetscScalar* scatter_token(Vec vec, const void* result) {
  const auto found = slots().find(result);
  if (found == slots().end()) return nullptr;
  Slot& slot = *found->second;
  require(!slot.vec, Failure::wrong_state,
          "The scatter is in use: end it before it begins again. Duplicates of a ghosted Vec share one scatter");
  slot.vec = vec;
  return reinterpret_cast<PetscScalar*>(&slot);
}

bool spend_scatter_token(const void* array) {
  if (!vec_behind(array)) return false;
  slots().at(array)->vec = nullptr;
  return true;
}

}  // namespace cudamanaged
