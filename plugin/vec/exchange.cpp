#include "vec/exchange.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace cudamanaged {
namespace {

std::vector<std::int32_t> counting(std::size_t size) {
  std::vector<std::int32_t> numbers(size);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

template <class SetGraph>
OwnedSF basic_sf(MPI_Comm comm, const SetGraph& set_graph) {
  OwnedSF sf;
  call(PetscSFCreate(comm, sf.out()));
  call(PetscSFSetType(sf, PETSCSFBASIC));
  call(set_graph(sf));
  call(PetscSFSetUp(sf));
  return sf;
}

}  // namespace

OwnedSF make_sf(PetscLayout owners, PetscInt count, const PetscInt* wanted) {
  return basic_sf(owners->comm, [&](PetscSF sf) {
    return PetscSFSetGraphLayout(sf, owners, count, nullptr, PETSC_OWN_POINTER, wanted);
  });
}

OwnedSF make_sf(MPI_Comm comm, PetscInt roots, const std::vector<PetscSFNode>& wanted, PetscInt* leaves) {
  return basic_sf(comm, [&](PetscSF sf) {
    return PetscSFSetGraph(sf, roots, static_cast<PetscInt>(wanted.size()), leaves, PETSC_COPY_VALUES,
                           const_cast<PetscSFNode*>(wanted.data()), PETSC_COPY_VALUES);
  });
}

const std::int32_t* Exchange::Indices::on(Side side) {
  if (side == Side::host) return host.data();
  if (device.size() != host.size()) device = {context().device, host, "exchange indices"};
  return device.data();
}

Exchange::Routes::Routes(const std::vector<std::int32_t>& sources, const std::vector<std::int32_t>& targets) {
  std::vector<std::int32_t> order = counting(targets.size());
  if (!std::is_sorted(targets.begin(), targets.end())) {
    std::stable_sort(order.begin(), order.end(),
                     [&](std::int32_t a, std::int32_t b) { return targets[a] < targets[b]; });
  }
  for (const std::int32_t k : order) {
    if (target.host.empty() || target.host.back() != targets[k]) {
      target.host.push_back(targets[k]);
      first.host.push_back(static_cast<std::int32_t>(source.host.size()));
    }
    source.host.push_back(sources[k]);
  }
  first.host.push_back(static_cast<std::int32_t>(source.host.size()));
  if (target.host.size() == source.host.size()) first.host = std::vector<std::int32_t>();
}

void Exchange::Routes::run(Operation& operation, Merge merge, const Scalar* in, std::size_t in_size, Scalar* out,
                           std::size_t out_size) {
  if (target.host.empty()) return;
  const Side side = operation.side();
  operation.for_each(Scatter{target.host.size(), merge, out, out_size, in, in_size, target.on(side),
                             first.host.empty() ? nullptr : first.on(side), source.on(side), source.host.size()});
}

void Exchange::Role::describe(int rank, int neighbours, const int* ranks, const PetscInt* offsets,
                              const PetscInt* nodes, int block_size) {
  constexpr std::size_t limit = std::numeric_limits<std::int32_t>::max();
  for (int k = 0; k < neighbours; ++k) {
    std::vector<std::int32_t>& list = ranks[k] == rank ? self : remote.host;
    const std::size_t offset = list.size();
    for (PetscInt node = offsets[k]; node < offsets[k + 1]; ++node) {
      const std::size_t first = static_cast<std::size_t>(nodes[node]) * block_size;
      size = std::max(size, first + block_size);
      for (int part = 0; part < block_size; ++part) list.push_back(static_cast<std::int32_t>(first + part));
    }
    require(size <= limit && list.size() <= limit, Failure::unsupported, "A rank can exchange among at most ", limit,
            " entries. Use more ranks");
    if (ranks[k] != rank)
      messages.push_back({ranks[k], static_cast<int>(offset), static_cast<int>(list.size() - offset)});
  }
}

Scalar* Exchange::Role::staging(Side side) {
  return room.on(context().device, side, remote.host.size(),
                 context().gpu_aware_mpi ? MemoryKind::device : MemoryKind::pinned);
}

OwnedSF sf_to_all(PetscLayout layout) {
  std::vector<PetscInt> all(layout->N);
  std::iota(all.begin(), all.end(), 0);
  return make_sf(layout, layout->N, all.data());
}

Exchange::Exchange(PetscSF sf, int block_size) {
  const int rank = rank_in(comm_of(sf));
  int neighbours = 0;
  const int* ranks = nullptr;
  const PetscInt* offsets = nullptr;
  const PetscInt* nodes = nullptr;
  call(PetscSFGetLeafRanks(sf, &neighbours, &ranks, &offsets, &nodes));
  owner_.describe(rank, neighbours, ranks, offsets, nodes, block_size);
  call(PetscSFGetRootRanks(sf, &neighbours, &ranks, &offsets, &nodes, nullptr));
  keeper_.describe(rank, neighbours, ranks, offsets, nodes, block_size);
  requests_.reserve(owner_.messages.size() + keeper_.messages.size());
  call(PetscCommDuplicate(comm_of(sf), &comm_, &tag_));
}

Exchange::~Exchange() { static_cast<void>(PetscCommDestroy(&comm_)); }

void Exchange::pack(Operation& operation, Direction direction, const Scalar* from) {
  require(requests_.empty(), Failure::wrong_state, operation.name(), ": the previous exchange has not ended");
  direction_ = direction;
  side_ = operation.side();
  cause_ = operation.name();
  if (!has_messages()) return;
  Role& role = sender();
  receiver().staging(side_);  // Allocated before the mark, which then covers the block's previous user.
  operation.for_each(Gather{role.remote.host.size(), role.staging(side_), from, role.size, role.remote.on(side_)});
  if (side_ == Side::device) context().device->queue.set_mark();
}

void Exchange::send() {
  if (!has_messages()) return;
  // The mark also follows the kernel that read the last messages, so their buffer is free.
  if (side_ == Side::device) context().device->queue.wait_for_mark();
  if (side_ == Side::device && !context().gpu_aware_mpi && context().device->platform.discrete) {
    Counters::Traffic& traffic = context().device->counters.messages;
    traffic.add(Side::host, sender().remote.host.size() * sizeof(Scalar), cause_);
    traffic.add(Side::device, receiver().remote.host.size() * sizeof(Scalar), cause_);
  }
  for (const Message& message : receiver().messages) {
    MPI_Request* const request = &requests_.emplace_back();
    call_mpi(MPI_Irecv(receiver().staging(side_) + message.offset, message.count, MPIU_SCALAR, message.rank, tag_,
                       comm_, request));
  }
  for (const Message& message : sender().messages) {
    MPI_Request* const request = &requests_.emplace_back();
    call_mpi(MPI_Isend(sender().staging(side_) + message.offset, message.count, MPIU_SCALAR, message.rank, tag_, comm_,
                       request));
  }
}

void Exchange::run(Operation& operation, Direction direction, const Scalar* from, Scalar* to, Merge merge) {
  pack(operation, direction, from);
  send();
  finish(operation, from, to, merge);
}

void Exchange::finish(Operation& operation, const Scalar* from, Scalar* to, Merge merge) {
  move_own(operation, from, to, merge);
  receive(operation, to, merge);
}

void Exchange::move_own(Operation& operation, const Scalar* from, Scalar* to, Merge merge) {
  Role& role = receiver();
  if (!role.from_self) role.from_self.emplace(sender().self, role.self);
  role.from_self->run(operation, merge, from, sender().size, to, role.size);
}

void Exchange::receive(Operation& operation, Scalar* to, Merge merge) {
  if (requests_.empty()) return;
  Role& role = receiver();
  const std::size_t received = role.remote.host.size();
  if (!role.from_messages) role.from_messages.emplace(counting(received), role.remote.host);
  call_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
  requests_.clear();
  role.from_messages->run(operation, merge, role.staging(side_), received, to, role.size);
}

}  // namespace cudamanaged
