// A scatter asks a VecNest for its array, which the nest puts together on the host. A nest of our Vecs is put together
// on the device instead, in a Vec that stands in for it from VecScatterBegin() to VecScatterEnd().
#include <algorithm>

#include "exec/context.hpp"
#include "exec/vec_state.hpp"
#include "intrusions/nest_parts.hpp"
#include "petsc/handles.hpp"
#include "vec/index_sets.hpp"
#include "vec/ops.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

bool is_nest_of_ours(Vec vec) {
  if (!vec || vec->petscnative || !existing_context() || !has_type(vec, VECNEST)) return false;
  const std::vector<NestPart> parts = parts_of_nest(vec);
  return !parts.empty() && std::all_of(parts.begin(), parts.end(), [vec](const NestPart& part) {
    return (VecState::find(part.vec) || is_nest_of_ours(part.vec)) &&
           size_of(comm_of(part.vec)) == size_of(comm_of(vec));
  });
}

OwnedVec flat_like(Vec nest) { return create_vec(comm_of(nest), 1, nest->map->n, nest->map->N, View::zeros); }

/// Forward copies from the nest, and reverse into it.
void copy_parts(Vec nest, ScatterMode mode, Vec flat) {
  for (const NestPart& part : parts_of_nest(nest)) {
    const OwnedVec inner = has_type(part.vec, VECNEST) ? flat_like(part.vec) : OwnedVec();
    if (inner && mode == SCATTER_FORWARD) copy_parts(part.vec, mode, inner);
    copy_indexed(flat, part.indices, mode, inner ? inner.get() : part.vec);
    if (inner && mode == SCATTER_REVERSE) copy_parts(part.vec, mode, inner);
  }
  if (mode == SCATTER_REVERSE) call(PetscObjectStateIncrease(object(nest)));
}

/// Null unless the Vec needs one.
OwnedVec stand_in_for(Vec vec) {
  if (!is_nest_of_ours(vec)) return {};
  OwnedVec flat = flat_like(vec);
  copy_parts(vec, SCATTER_FORWARD, flat);
  return flat;
}

/// Attached to a scatter that has begun.
struct StandIns {
  static constexpr const char* attached_as = "cudamanaged_stand_ins";

  OwnedVec from, to;
};

Vec either(const OwnedVec& stand_in, Vec vec) { return stand_in ? stand_in.get() : vec; }

void begin(VecScatter scatter, Vec from, Vec to, InsertMode insertion, ScatterMode mode) {
  StandIns flat{stand_in_for(from), stand_in_for(to)};
  call(onward<VecScatterBegin>(scatter, either(flat.from, from), either(flat.to, to), insertion, mode));
  if (flat.from || flat.to) attach(scatter, StandIns::attached_as, std::make_unique<StandIns>(std::move(flat)));
}

void end(VecScatter scatter, Vec from, Vec to, InsertMode insertion, ScatterMode mode) {
  const bool may_have_nest = scatter && from && to && !(from->petscnative && to->petscnative);
  const auto* const flat = may_have_nest ? attached<StandIns>(scatter, StandIns::attached_as) : nullptr;
  if (!flat) return call(onward<VecScatterEnd>(scatter, from, to, insertion, mode));
  call(onward<VecScatterEnd>(scatter, either(flat->from, from), either(flat->to, to), insertion, mode));
  if (flat->to) copy_parts(to, SCATTER_REVERSE, flat->to);
  call(PetscObjectCompose(object(scatter), StandIns::attached_as, nullptr));
}

}  // namespace

void redirect_nest_scatters(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(VecScatterBegin, entry<begin>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(VecScatterEnd, entry<end>));
}

}  // namespace cudamanaged
