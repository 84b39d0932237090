#include "vec/message_buffers.hpp"

#include <petsc/private/sfimpl.h>

#include <algorithm>
#include <list>
#include <tuple>

#include "exec/context.hpp"
#include "intrusions/type_lists.hpp"
#include "memory/array.hpp"
#include "petsc/handles.hpp"

namespace cudamanaged {
namespace {

bool is_managed(const void* address) {
  const Context* const started = existing_context();
  if (!address || !started || started->device->shared_buffers.empty()) return false;
  try {
    return started->device->runtime->classify(address).kind == PointerInfo::Kind::managed;
  } catch (const Error&) {
    return !started->gpu_aware_mpi;  // The other ranks wait for this call, and a copy of host memory does no harm.
  }
}

std::ptrdiff_t bytes_of(MPI_Datatype unit) {
  MPI_Aint first = 0;
  MPI_Aint extent = 0;
  call_mpi(MPI_Type_get_extent(unit, &first, &extent));
  return extent;
}

/// Some of an array's units.
struct Range {
  PetscInt64 begin = 0;
  PetscInt64 end = 0;

  bool is_empty() const { return end <= begin; }
};

/// A copy of part of a managed array, in plain memory of the side that works on it.
class StandIn {
 public:
  StandIn(const void* array, Range range, MPI_Datatype unit, Side side)
      : array_(static_cast<std::byte*>(const_cast<void*>(array))), unit_(bytes_of(unit)), range_(range), side_(side) {
    const auto bytes = static_cast<std::size_t>((range.end - range.begin) * unit_);
    side == Side::host ? on_host_.resize(bytes) : void(on_device_ = {context().device, MemoryKind::device, bytes});
    copy(this->array(), array_, range);
  }

  /// Takes the original's indices.
  std::byte* array() { return (side_ == Side::host ? on_host_.data() : on_device_.data()) - range_.begin * unit_; }
  void copy_back(Range range) { copy(array_, array(), range); }
  void copy_back() { copy_back(range_); }

 private:
  void copy(std::byte* to, const std::byte* from, Range range) const {
    const std::ptrdiff_t offset = range.begin * unit_;
    const auto bytes = static_cast<std::size_t>((range.end - range.begin) * unit_);
    if (side_ == Side::host) return void(std::memcpy(to + offset, from + offset, bytes));
    context().device->queue.copy(to + offset, from + offset, bytes, Side::device, "PetscSF");
  }

  std::byte* array_;
  std::ptrdiff_t unit_;
  Range range_;
  Side side_;
  std::vector<std::byte> on_host_;
  Array<std::byte> on_device_;
};

/// A blocking call whose arguments from `place` on are a buffer, a count and a type.
template <auto Function, std::size_t place, class Type = decltype(Function)>
struct Blocking;

template <auto Function, std::size_t place, class... Args>
struct Blocking<Function, place, int (*)(Args...)> {
  static int run(Args... args) {
    std::tuple all(args...);
    auto& buffer = std::get<place>(all);
    constexpr bool receives = std::is_same_v<decltype(buffer), void*&>;
    std::optional<StandIn> stand_in;
    const auto replace = [&] {
      const Range range{0, std::get<place + 1>(all)};
      if (!range.is_empty() && is_managed(buffer))
        buffer = stand_in.emplace(buffer, range, std::get<place + 2>(all), Side::host).array();
    };
    if (guard(nullptr, replace) != PETSC_SUCCESS) return MPI_ERR_OTHER;
    const int status = std::apply(onward<Function>, all);
    if (receives && stand_in) stand_in->copy_back();
    return status;
  }
};

template <auto Function, class Count>
int reduce_on_all(const void* from, void* to, Count count, MPI_Datatype type, MPI_Op operation, MPI_Comm comm) {
  std::optional<StandIn> source;
  std::optional<StandIn> target;
  const auto replace = [&] {
    if (count > 0 && from != MPI_IN_PLACE && is_managed(from))
      from = source.emplace(from, Range{0, count}, type, Side::host).array();
    if (count > 0 && is_managed(to)) to = target.emplace(to, Range{0, count}, type, Side::host).array();
  };
  if (guard(nullptr, replace) != PETSC_SUCCESS) return MPI_ERR_OTHER;
  const int status = onward<Function>(from, to, count, type, operation, comm);
  if (target) target->copy_back();
  return status;
}

/// Sends of stand-ins that are still under way. Never destroyed, since MPI may read them until it ends.
auto& sends() {
  static auto& all = *new std::list<std::pair<StandIn, MPI_Request>>;
  return all;
}

/// Once its array is copied, the send is complete as far as the caller can tell.
template <auto Function, class Count>
int start_sending(const void* from, Count count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  const auto replace = [&] {
    sends().remove_if([](auto& send) {
      int is_done = 0;
      call_mpi(MPI_Test(&send.second, &is_done, MPI_STATUS_IGNORE));
      return is_done != 0;
    });
    if (count <= 0 || !is_managed(from)) return;
    auto& [stand_in, own_request] = sends().emplace_back(StandIn(from, {0, count}, type, Side::host), MPI_REQUEST_NULL);
    from = stand_in.array();
    *std::exchange(request, &own_request) = MPI_REQUEST_NULL;
  };
  return guard(nullptr, replace) == PETSC_SUCCESS ? onward<Function>(from, count, type, peer, tag, comm, request)
                                                  : MPI_ERR_OTHER;
}

void finish_sends() {
  for (auto& send : sends()) call_mpi(MPI_Wait(&send.second, MPI_STATUS_IGNORE));
  sends().clear();
}

/// The roots or the leaves of a star forest.
class Nodes {
 public:
  Nodes(PetscSF sf, bool are_roots) : sf_(sf), are_roots_(are_roots) {}

  /// Those that the graph reaches. After VecScatterRemap() they may lie beyond its own count of roots.
  Range all() const {
    if (!packs()) return are_roots_ ? Range{0, sf_->nroots} : Range{sf_->minleaf, sf_->maxleaf + 1};
    const Listed nodes = listed();
    const auto [least, most] = std::minmax_element(nodes.own, nodes.end);
    return nodes.own == nodes.end ? Range{} : Range{*least, *most + 1};
  }
  /// Those that MPI may be given in place. Types that pack their messages give it only a run that needs no packing.
  Range given_to_mpi() const {
    if (!packs()) return all();
    const auto [own, first, end] = listed();
    const bool is_run = std::adjacent_find(first, end, [](PetscInt a, PetscInt b) { return b != a + 1; }) == end;
    return is_run && first != end ? Range{*first, *(end - 1) + 1} : Range{};
  }
  bool packs() const { return has_type(sf_, PETSCSFBASIC) || has_type(sf_, PETSCSFNEIGHBOR); }

 private:
  /// One node for each edge. Those of this rank's own edges come first.
  struct Listed {
    const PetscInt *own, *others, *end;
  };

  Listed listed() const {
    int count = 0;
    const int* ranks = nullptr;
    const PetscInt* offsets = nullptr;
    const PetscInt* nodes = nullptr;
    call(are_roots_ ? PetscSFGetLeafRanks(sf_, &count, &ranks, &offsets, &nodes)
                    : PetscSFGetRootRanks(sf_, &count, &ranks, &offsets, &nodes, nullptr));
    if (count == 0) return {};
    return {nodes, nodes + offsets[ranks[0] == rank_in(comm_of(sf_)) ? 1 : 0], nodes + offsets[count]};
  }

  PetscSF sf_;
  bool are_roots_;
};

/// A broadcast or a reduction that has begun with a stand-in.
struct Transfer {
  std::tuple<PetscSF, const void*, const void*> key;
  std::optional<StandIn> source = {}, target = {};
  Range received = {};
};

/// Never destroyed, so that nothing calls CUDA at exit.
std::list<Transfer>& transfers() {
  static auto& all = *new std::list<Transfer>;
  return all;
}

/// `Type` tells the types of star forest apart.
template <int Type>
struct StarForest {
  static void register_as(PetscSFType type) {
    construct_plain = star_forest_constructor(type);
    if (construct_plain) call(PetscSFRegister(type, entry<construct>));
  }

  static void construct(PetscSF sf) {
    call(construct_plain(sf));
    _PetscSFOps& ops = *sf->ops;
    plain = ops;
    ops.BcastBegin = entry<begin<true>>;
    ops.BcastEnd = entry<end<true>>;
    ops.ReduceBegin = entry<begin<false>>;
    ops.ReduceEnd = entry<end<false>>;
  }

  template <bool broadcasts>
  static void begin(PetscSF sf, MPI_Datatype unit, PetscMemType from_type, const void* from, PetscMemType to_type,
                    void* to, MPI_Op op) {
    const auto plain_begin = broadcasts ? plain.BcastBegin : plain.ReduceBegin;
    if (!existing_context() || size_of(comm_of(sf)) == 1)
      return call(plain_begin(sf, unit, from_type, from, to_type, to, op));
    const auto replace = [&](std::optional<StandIn>& stand_in, const Nodes& nodes, PetscMemType type,
                             const void* array) {
      const bool reaches_mpi = PetscMemTypeHost(type) || context().gpu_aware_mpi;
      const Range given = reaches_mpi ? nodes.given_to_mpi() : Range{};
      if (!given.is_empty() && is_managed(array))
        stand_in.emplace(array, nodes.all(), unit, PetscMemTypeHost(type) ? Side::host : Side::device);
      return given;
    };
    const Nodes targets(sf, !broadcasts);
    Transfer transfer{{sf, from, to}};
    replace(transfer.source, Nodes(sf, broadcasts), from_type, from);
    if (op == MPI_REPLACE || !targets.packs()) transfer.received = replace(transfer.target, targets, to_type, to);
    call(plain_begin(sf, unit, from_type, transfer.source ? transfer.source->array() : from, to_type,
                     transfer.target ? transfer.target->array() : to, op));
    if (transfer.target && targets.packs()) transfer.target->copy_back();  // The rank's own entries have arrived.
    if (transfer.source || transfer.target) transfers().push_back(std::move(transfer));
  }

  template <bool broadcasts>
  static void end(PetscSF sf, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
    const auto plain_end = broadcasts ? plain.BcastEnd : plain.ReduceEnd;
    const auto is_it = [&](const Transfer& each) { return each.key == decltype(each.key){sf, from, to}; };
    const auto found = std::find_if(transfers().begin(), transfers().end(), is_it);
    if (found == transfers().end()) return call(plain_end(sf, unit, from, to, op));
    Transfer transfer = std::move(*found);
    transfers().erase(found);
    call(plain_end(sf, unit, transfer.source ? transfer.source->array() : from,
                   transfer.target ? transfer.target->array() : to, op));
    if (transfer.target) transfer.target->copy_back(transfer.received);
  }

  static inline Constructor<PetscSF> construct_plain = nullptr;
  static inline _PetscSFOps plain{};
};

}  // namespace

#define BLOCKING(function, place) CUDAMANAGED_REDIRECTION(function, (Blocking<function, place>::run))

void keep_managed_memory_from_mpi([[maybe_unused]] Redirections& redirections) {
#if !defined(PETSC_HAVE_MPIUNI)
  redirections.insert(redirections.end(), {BLOCKING(MPI_Send, 0), BLOCKING(MPI_Recv, 0),
                                           CUDAMANAGED_REDIRECTION(MPI_Allreduce, (reduce_on_all<MPI_Allreduce, int>)),
                                           CUDAMANAGED_REDIRECTION(MPI_Isend, (start_sending<MPI_Isend, int>))});
#endif
#if defined(PETSC_HAVE_MPI_LARGE_COUNT)
  redirections.insert(redirections.end(),
                      {BLOCKING(MPI_Send_c, 0), BLOCKING(MPI_Recv_c, 0),
                       CUDAMANAGED_REDIRECTION(MPI_Allreduce_c, (reduce_on_all<MPI_Allreduce_c, MPI_Count>)),
                       CUDAMANAGED_REDIRECTION(MPI_Isend_c, (start_sending<MPI_Isend_c, MPI_Count>))});
#endif
#if defined(PETSC_HAVE_MPIIO)
  redirections.insert(redirections.end(), {BLOCKING(MPI_File_write_all, 1), BLOCKING(MPI_File_read_all, 1),
                                           BLOCKING(MPI_File_write_at_all, 2), BLOCKING(MPI_File_read_at_all, 2)});
#endif
}

void keep_managed_memory_from_star_forests() {
  call(PetscRegisterFinalize(entry<finish_sends>));
  StarForest<0>::register_as(PETSCSFBASIC);
  StarForest<1>::register_as(PETSCSFNEIGHBOR);
  StarForest<2>::register_as(PETSCSFWINDOW);
  StarForest<3>::register_as(PETSCSFALLGATHERV);
  StarForest<4>::register_as(PETSCSFALLGATHER);
  StarForest<5>::register_as(PETSCSFGATHERV);
  StarForest<6>::register_as(PETSCSFGATHER);
  StarForest<7>::register_as(PETSCSFALLTOALL);
}

}  // namespace cudamanaged
