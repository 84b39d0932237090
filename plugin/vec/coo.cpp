// VecSetPreallocationCOO() and VecSetValuesCOO().
#include <algorithm>

#include "vec/coo_plan.hpp"
#include "vec/ops.hpp"

namespace cudamanaged {
namespace {

void preallocate(Vec vec, PetscCount count, const PetscInt* indices) {
  const std::size_t size = checked_coo_count(comm_of(vec), count);
  Operation on_host("VecSetPreallocationCOO", {}, Side::host);
  const Coordinates given{size, on_host.borrow(indices, size),      nullptr, vec->map,
                          1,    vec->stash.donotstash == PETSC_TRUE};
  const bool allowed =
      vec->stash.ignorenegidx || std::none_of(given.rows, given.rows + size, [](PetscInt row) { return row < 0; });
  require(on_all_ranks(comm_of(vec), allowed), Failure::out_of_range,
          "Found a negative COO index, but VEC_IGNORE_NEGATIVE_INDICES is not set");

  auto plan = std::make_shared<CooPlan>(given);
  plan->maps.push_back(sort_into_rows(context().device, plan->key_entries(given, 0, 1)));
  plan->end_set_up();
  VecState::of(vec).coo = plan;
  on_host.finish(0);
}

void set_values(Vec vec, const PetscScalar* values, InsertMode mode) {
  CooPlan& plan = VecState::of(vec).coo_plan();
  call(VecSetErrorIfLocked(vec, 1));
  const bool add = mode != INSERT_VALUES;
  Operation operation("VecSetValuesCOO", {add ? updates(vec) : writes(vec)}, Side::device);
  const Scalar* const inputs = operation.borrow(reinterpret_cast<const Scalar*>(values), plan.own_count());
  plan.assemble(operation, inputs, {operation.array(0)}, add);
  operation.finish(0);
}

}  // namespace

void set_coo_ops(_VecOps& ops) {
  ops.setpreallocationcoo = entry<preallocate>;
  ops.setvaluescoo = entry<set_values>;
}

}  // namespace cudamanaged
