#include "vec/ghost_update.hpp"

#include <map>

#include "petsc/allocation_watch.hpp"

namespace cudamanaged {
namespace {

using Direction = Exchange::Direction;
constexpr const char* name = "VecGhostUpdate";

auto& updates_by_scatter() {
  static auto& map = *new std::map<PetscSF, std::weak_ptr<GhostUpdate>>;
  return map;
}

/// PETSc has no call that returns the scatter. Its struct holds it right after the local form.
PetscSF scatter_of(Vec global, Vec local) {
  OwnedVec probe;
  const std::size_t bytes = size_allocated_for([&] {
    call(VecCreateMPIWithArray(PETSC_COMM_SELF, 1, 0, 0, nullptr, probe.out()));
    return probe->data;
  });
  void* const* const words = static_cast<void**>(global->data);
  for (std::size_t k = 0; k + 1 < bytes / sizeof(void*); ++k) {
    if (words[k] != local || !words[k + 1]) continue;
    if (static_cast<PetscObject>(words[k + 1])->classid == PETSCSF_CLASSID) return static_cast<PetscSF>(words[k + 1]);
  }
  fail(Failure::unsupported, "This version of PETSc lays out ghosted Vecs in a way that cudamanaged does not know");
}

Merge merge_of(MPI_Op op) {
  if (op == MPI_REPLACE) return Merge::insert;
  if (op == MPIU_SUM) return Merge::add;
  return op == MPIU_MAX ? Merge::max : Merge::min;
}

}  // namespace

std::shared_ptr<GhostUpdate> GhostUpdate::of(Vec global, Vec local) {
  PetscSF scatter = scatter_of(global, local);
  if (const auto known = updates_by_scatter().find(scatter); known != updates_by_scatter().end())
    return known->second.lock();
  IS ghosts = nullptr;
  call(VecGhostGetGhostIS(global, &ghosts));
  const IndexList indices(ghosts);
  auto update = std::make_shared<GhostUpdate>(scatter, global->map, indices.size(), indices.data());
  updates_by_scatter()[scatter] = update;
  return update;
}

GhostUpdate::GhostUpdate(PetscSF scatter, PetscLayout owners, PetscInt count, const PetscInt* ghosts)
    : scatter_(scatter), original_(*scatter->ops), owned_(owners->n), exchange_(owners, count, ghosts) {
  call(PetscObjectReference(object(scatter)));
  scatter->ops->BcastBegin = entry<begin<Direction::to_copies>>;
  scatter->ops->BcastEnd = entry<end<Direction::to_copies>>;
  scatter->ops->ReduceBegin = entry<begin<Direction::to_owners>>;
  scatter->ops->ReduceEnd = entry<end<Direction::to_owners>>;
}

GhostUpdate::~GhostUpdate() {
  updates_by_scatter().erase(scatter_);
  *scatter_->ops = original_;
  static_cast<void>(PetscSFDestroy(&scatter_));
}

Vec* GhostUpdate::slot_for(const void* result) {
  if (result == &scatter_->vscat.xdata) return &from_;
  return result == &scatter_->vscat.ydata ? &to_ : nullptr;
}

bool GhostUpdate::join(Vec vec, const void* result) {
  Vec* const slot = slot_for(result);
  if (!slot) return false;
  require(
      !*slot, Failure::wrong_state,
      "Duplicates of a ghosted Vec share one scatter: call VecGhostUpdateEnd() before the next VecGhostUpdateBegin()");
  VecState::of(vec).require_restored(Access::update, name);
  *slot = vec;
  return true;
}

bool GhostUpdate::leave(const void* result) {
  Vec* const slot = slot_for(result);
  if (slot) *slot = nullptr;
  return slot != nullptr;
}

template <Direction direction>
void GhostUpdate::begin(PetscSF scatter, MPI_Datatype unit, PetscMemType from_type, const void* from,
                        PetscMemType to_type, void* to, MPI_Op op) {
  constexpr bool forward = direction == Direction::to_copies;
  const auto self = updates_by_scatter().at(scatter).lock();
  if (!self->from_ || !self->to_) {
    call((forward ? self->original_.BcastBegin : self->original_.ReduceBegin)(scatter, unit, from_type, from, to_type,
                                                                              to, op));
    return;
  }
  Operation operation(name, {reads(forward ? self->to_ : self->from_)});
  self->exchange_.pack(operation, direction, operation.array(0) + (forward ? 0 : self->owned_));
  self->exchange_.send();
  operation.finish(0);
}

template <Direction direction>
void GhostUpdate::end(PetscSF scatter, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
  constexpr bool forward = direction == Direction::to_copies;
  const auto self = updates_by_scatter().at(scatter).lock();
  if (!self->from_ || !self->to_) {
    call((forward ? self->original_.BcastEnd : self->original_.ReduceEnd)(scatter, unit, from, to, op));
    return;
  }
  Operation operation(name, {updates(forward ? self->to_ : self->from_)}, self->exchange_.side());
  Scalar* const owned = operation.array(0);
  Scalar* const ghosts = owned + self->owned_;
  self->exchange_.finish(operation, forward ? owned : ghosts, forward ? ghosts : owned, merge_of(op));
  operation.finish(0);
}

}  // namespace cudamanaged
