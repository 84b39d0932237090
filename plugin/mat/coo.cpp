// MatSetPreallocationCOO() and MatSetValuesCOO().
#include "mat/structure.hpp"
#include "mat/type.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

// MatDuplicate() shares what it finds under these names.
constexpr const char* our_maps = "__PETSc_MatCOOStruct_Device";
constexpr const char* parents_maps = "__PETSc_MatCOOStruct_Host";
constexpr const char* preallocate_name = "MatSetPreallocationCOO_C";
constexpr const char* preallocate_local_name = "MatSetPreallocationCOOLocal_C";
constexpr const char* set_values_name = "MatSetValuesCOO_C";

using Preallocate = PetscErrorCode (*)(Mat, PetscCount, PetscInt*, PetscInt*);
using SetValues = PetscErrorCode (*)(Mat, const PetscScalar*, InsertMode);

template <class Function>
Function parents(Mat mat, const char* name) {
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  call(MatSetType(probe, distribution_of(mat) == Distribution::parallel ? MATMPIAIJ : MATSEQAIJ));
  Function function = nullptr;
  call(PetscObjectQueryFunction(object(probe.get()), name, &function));
  return function;
}

std::vector<PetscInt> to_global(ISLocalToGlobalMapping mapping, const PetscInt* local, std::size_t count) {
  std::vector<PetscInt> global(local, local + count);
  if (mapping) call(ISLocalToGlobalMappingApply(mapping, static_cast<PetscInt>(count), local, global.data()));
  return global;
}

template <bool local>
void preallocate(Mat mat, PetscCount count, PetscInt* rows, PetscInt* columns) {
  const std::size_t size = checked_coo_count(comm_of(mat), count);
  Operation on_host("MatSetPreallocationCOO", {}, Side::host);
  Coordinates given{size,         on_host.borrow(rows, size),      on_host.borrow(columns, size), mat->rmap,
                    mat->cmap->N, flags_of(mat).ignore_other_ranks};
  std::array<std::vector<PetscInt>, 2> global;
  if (local) {
    global = {to_global(mat->rmap->mapping, given.rows, size), to_global(mat->cmap->mapping, given.columns, size)};
    given.rows = global[0].data();
    given.columns = global[1].data();
  }
  attach(mat, our_maps, std::make_unique<CooStructure>(mat, given));
  call(PetscObjectCompose(object(mat), parents_maps, nullptr));
  on_host.finish(0);
}

void set_values(Mat mat, const PetscScalar* values, InsertMode mode) {
  constexpr const char* name = "MatSetValuesCOO";
  if (attached<void>(mat, parents_maps)) {  // It was preallocated before it became ours.
    const HostWork work(mat, name);
    return call(parents<SetValues>(mat, set_values_name)(mat, values, mode));
  }
  auto* const structure = attached<CooStructure>(mat, our_maps);
  require(structure != nullptr, Failure::wrong_state, "Call MatSetPreallocationCOO() before MatSetValuesCOO()");
  if (!on_all_ranks(comm_of(mat), mat->assembled)) {
    call(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
    call(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
  }
  if (!is_ours(mat))
    return structure->assemble_plain(name, mat, reinterpret_cast<const Scalar*>(values), mode != INSERT_VALUES);
  const Parts parts(mat);
  structure->require_same_pattern(parts);
  // MatSetPreallocationCOO() raised the nonzero state after our assembly. Spare the host another.
  if (!parts.halo && mat->num_ass == 0) mat->ass_nonzerostate = mat->nonzerostate;
  Edit edit(name, parts, {}, Side::device);
  structure->assemble(edit, parts, edit.borrow(reinterpret_cast<const Scalar*>(values), structure->count()),
                      mode != INSERT_VALUES);
  edit.finish(0, Edit::Then::assembles);
}

}  // namespace

std::size_t coo_count(Mat mat) {
  const auto* const structure = attached<CooStructure>(mat, our_maps);
  require(structure && !attached<void>(mat, parents_maps), Failure::wrong_state,
          "Call MatSetPreallocationCOO() first, once the Mat has the type " MATAIJCUDAMANAGED);
  return structure->count();
}

void compose_coo_functions(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), preallocate_name, entry<preallocate<false>>));
  call(PetscObjectComposeFunction(object(mat), preallocate_local_name, entry<preallocate<true>>));
  call(PetscObjectComposeFunction(object(mat), set_values_name, entry<set_values>));
}

void hide_coo_maps_from_other_types(Mat mat) {
  SetValues current = nullptr;
  call(PetscObjectQueryFunction(object(mat), set_values_name, &current));
  const auto* const maps = attached<void>(mat, our_maps);
  if (current != entry<set_values> && CooStructure::is_one(maps))
    call(PetscObjectCompose(object(mat), our_maps, nullptr));
}

void uncompose_coo_functions(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), preallocate_name, parents<Preallocate>(mat, preallocate_name)));
  call(PetscObjectComposeFunction(object(mat), preallocate_local_name, nullptr));
  if (!attached<void>(mat, our_maps))
    call(PetscObjectComposeFunction(object(mat), set_values_name, parents<SetValues>(mat, set_values_name)));
}

}  // namespace cudamanaged
