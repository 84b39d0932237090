#include "vec/scatter.hpp"

#include <petsc/private/sfimpl.h>

#include <unordered_map>

#include "petsc/allocation_watch.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {
namespace {

using Direction = Exchange::Direction;
constexpr const char* name = "VecScatter";

/// Its own address is the token.
struct Slot {
  Vec vec = nullptr;
};

struct Watched {
  _PetscSFOps original;
  Slot from = {}, to = {};
  std::unique_ptr<Exchange> exchange = nullptr;
  std::pair<PetscInt, PetscInt> lengths = {};  ///< The scatter's own, when the exchange was made.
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

std::array<std::pair<const void*, Slot*>, 4> slots_of(PetscSF forest) {
  Watched& entry = watched().at(forest);
  return {{{&forest->vscat.xdata, &entry.from},
           {&entry.from, &entry.from},
           {&forest->vscat.ydata, &entry.to},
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

/// VecScatterRemap() changes the indices and sets both lengths to -1. Any negative length means unknown.
Exchange& exchange_for(PetscSF forest, MPI_Datatype unit) {
  Watched& entry = watched().at(forest);
  if (!entry.exchange || entry.lengths != std::pair(forest->vscat.from_n, forest->vscat.to_n)) {
    int bytes = 0;
    call_mpi(MPI_Type_size(unit, &bytes));
    entry.exchange = std::make_unique<Exchange>(forest, bytes / static_cast<int>(sizeof(PetscScalar)));
    inform(forest, "The scatter packs its messages with the plugin's kernels");
    if (forest->vscat.to_n == -1) forest->vscat.to_n = -2;
    entry.lengths = {forest->vscat.from_n, forest->vscat.to_n};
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
void begin(PetscSF forest, MPI_Datatype unit, PetscMemType from_type, const void* from, PetscMemType to_type, void* to,
           MPI_Op op) {
  Vec source = vec_behind(from);
  Vec target = vec_behind(to);
  // All ranks must choose alike, and can be sure only of the type of a Vec that they share.
  const auto decides = [&](Vec vec) { return vec && size_of(comm_of(vec)) >= size_of(comm_of(forest)); };
  if (decides(source) || decides(target)) {
    std::optional<Side> side;
    if (!source || !target) side = PetscMemTypeHost(source ? to_type : from_type) ? Side::host : Side::device;
    Exchange& exchange = exchange_for(forest, unit);
    Ends ends(exchange, from, to, side);
    exchange.pack(ends.operation, direction, ends.in);
    exchange.send();
    return ends.operation.finish(0);
  }

  if (spend_scatter_token(from)) {
    const PetscScalar* array = nullptr;
    call(source->ops->getarrayreadandmemtype(source, &array, &from_type));
    from = forest->vscat.xdata = array;
  }
  if (spend_scatter_token(to)) {
    PetscScalar* array = nullptr;
    call(target->ops->getarrayandmemtype(target, &array, &to_type));
    to = forest->vscat.ydata = array;
  }
  const _PetscSFOps& original = watched().at(forest).original;
  call((direction == Direction::to_copies ? original.BcastBegin : original.ReduceBegin)(forest, unit, from_type, from,
                                                                                        to_type, to, op));
}

template <Direction direction>
void end(PetscSF forest, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
  const Watched& entry = watched().at(forest);
  if (!vec_behind(from) && !vec_behind(to)) {
    return call((direction == Direction::to_copies ? entry.original.BcastEnd : entry.original.ReduceEnd)(forest, unit,
                                                                                                         from, to, op));
  }
  Ends ends(*entry.exchange, from, to, entry.exchange->side());
  entry.exchange->finish(ends.operation, ends.in, ends.out, merge_of(op));
  ends.operation.finish(0);
}

void reset(PetscSF forest) {
  Watched& entry = watched().at(forest);
  entry.exchange.reset();
  call(entry.original.Reset(forest));
}

void destroy(PetscSF forest) {
  *forest->ops = watched().at(forest).original;
  for (const auto& [address, slot] : slots_of(forest)) slots().erase(address);
  watched().erase(forest);
  call(forest->ops->Destroy(forest));
}

/// The edges within this rank, for SCATTER_FORWARD_LOCAL. PETSc's own takes its type from the options, and only a
/// watched star forest knows our tokens.
void create_local(PetscSF forest, PetscSF* result) {
  PetscInt roots = 0;
  PetscInt count = 0;
  const PetscInt* leaves = nullptr;
  const PetscSFNode* owners = nullptr;
  call(PetscSFGetGraph(forest, &roots, &count, &leaves, &owners));
  const int rank = rank_in(comm_of(forest));
  std::vector<PetscInt> own_leaves;
  std::vector<PetscSFNode> own_roots;
  for (PetscInt k = 0; k < count; ++k) {
    if (owners[k].rank != rank) continue;
    own_leaves.push_back(leaves ? leaves[k] : k);
    own_roots.push_back({0, owners[k].index});
  }
  *result = make_forest(PETSC_COMM_SELF, roots, own_roots, own_leaves.data()).release();
}

void watch(PetscSF forest) {
  if (!watched().try_emplace(forest, Watched{*forest->ops}).second) return;
  call(PetscSFDestroy(&forest->vscat.lsf));
  forest->ops->CreateLocalSF = entry<create_local>;
  for (const auto& slot : slots_of(forest)) slots().insert(slot);
  forest->ops->BcastBegin = entry<begin<Direction::to_copies>>;
  forest->ops->BcastEnd = entry<end<Direction::to_copies>>;
  forest->ops->ReduceBegin = entry<begin<Direction::to_owners>>;
  forest->ops->ReduceEnd = entry<end<Direction::to_owners>>;
  forest->ops->Reset = entry<reset>;
  forest->ops->Destroy = entry<destroy>;
}

PetscErrorCode (*create_basic)(PetscSF) = nullptr;

void create_watched(PetscSF forest) {
  call(create_basic(forest));
  watch(forest);
}

}  // namespace

void watch_new_scatters() {
  call(PetscSFInitializePackage());
  call(PetscFunctionListFind(PetscSFList, PETSCSFBASIC, &create_basic));
  call(PetscSFRegister(PETSCSFBASIC, entry<create_watched>));
}

/// PETSc has no call that returns the scatter. Its struct holds it right after the local form.
void watch_ghost_scatter(Vec global, Vec local) {
  OwnedVec probe;
  const std::size_t bytes = size_allocated_for([&] {
    call(VecCreateMPIWithArray(PETSC_COMM_SELF, 1, 0, 0, nullptr, probe.out()));
    return probe->data;
  });
  void* const* const words = static_cast<void**>(global->data);
  for (std::size_t k = 0; k + 1 < bytes / sizeof(void*); ++k) {
    if (words[k] != local || !words[k + 1]) continue;
    auto* const forest = static_cast<PetscSF>(words[k + 1]);
    if (object(forest)->classid == PETSCSF_CLASSID && has_type(forest, PETSCSFBASIC)) watch(forest);
  }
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
