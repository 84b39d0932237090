// MatSetPreallocationCOO() and MatSetValuesCOO().
#include "intrusions/assembly_state.hpp"
#include "intrusions/composed_functions.hpp"
#include "intrusions/coo_keys.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/structure.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

using Preallocate = PetscErrorCode (*)(Mat, PetscCount, PetscInt*, PetscInt*);
using SetValues = PetscErrorCode (*)(Mat, const PetscScalar*, InsertMode);

std::vector<PetscInt> to_global(ISLocalToGlobalMapping mapping, const PetscInt* local, std::size_t count) {
  std::vector<PetscInt> global(local, local + count);
  if (mapping) call(ISLocalToGlobalMappingApply(mapping, static_cast<PetscInt>(count), local, global.data()));
  return global;
}

void take_pattern(Mat mat, const Coordinates& given) {
  attach(mat, device_coo_key(), std::make_unique<CooStructure>(mat, given));
  drop_host_coo_maps(mat);
  if (distribution_of(mat) == Distribution::sequential) SeqMatrix::of(mat).expect_same_pattern();
}

template <bool local>
void preallocate(Mat mat, PetscCount count, PetscInt* rows, PetscInt* columns) {
  require(!has_blocks(mat) || PetscAbsInt(mat->rmap->bs) == PetscAbsInt(mat->cmap->bs), Failure::wrong_size,
          "BAIJ's blocks are square, but the block sizes are ", mat->rmap->bs, " and ", mat->cmap->bs);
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
  take_pattern(mat, given);
  on_host.finish(0);
}

/// BAIJ has no COO function of its own, and then PETSc sets the values one by one.
void set_values_as_parent(Mat mat, const PetscScalar* values, InsertMode mode) {
  const HostWork work(mat, "MatSetValuesCOO");
  const auto parents = parents_function<SetValues>(parent_of(mat), function_name::set_values_coo);
  if (parents) return call(parents(mat, values, mode));
  call(PetscObjectComposeFunction(object(mat), function_name::set_values_coo, nullptr));
  const PetscErrorCode code = MatSetValuesCOO(mat, values, mode);
  compose_coo_functions(mat);
  call(code);
}

/// The layout of a matrix's rows or columns of blocks, were it given that block size.
Owned<PetscLayout, PetscLayoutDestroy> layout_of_blocks(PetscLayout single, PetscInt block) {
  const auto in_blocks = [block](PetscInt size) { return size < 0 ? size : size / block; };
  Owned<PetscLayout, PetscLayoutDestroy> made;
  call(PetscLayoutCreateFromSizes(single->comm, in_blocks(single->n), in_blocks(single->N), 1, made.out()));
  return made;
}

void set_values(Mat mat, const PetscScalar* values, InsertMode mode) {
  constexpr const char* name = "MatSetValuesCOO";
  if (has_host_coo_maps(mat))
    return set_values_as_parent(mat, values, mode);  // It was preallocated before it became ours.
  auto* const structure = attached<CooStructure>(mat, device_coo_key());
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
  if (!parts.halo) note_pattern_compact(mat);
  Edit edit(name, parts, {}, Side::device);
  structure->assemble(edit, parts, edit.borrow(reinterpret_cast<const Scalar*>(values), structure->count()),
                      mode != INSERT_VALUES);
  edit.finish(0, Edit::Then::assembles);
}

}  // namespace

void preallocate_coo_blocks(Mat mat, PetscInt block, bool by_rows, PetscCount count, const PetscInt* rows,
                            const PetscInt* columns) {
  const std::size_t size = checked_coo_count(comm_of(mat), count);
  require(on_all_ranks(comm_of(mat), size == 0 || (rows && columns)), Failure::bad_argument,
          "The arrays of indices must not be NULL");
  const auto row_owners = layout_of_blocks(mat->rmap, block);
  Operation on_host("MatSetPreallocationCOO", {}, Side::host);
  take_pattern(mat, {size, on_host.borrow(rows, size), on_host.borrow(columns, size), row_owners,
                     layout_of_blocks(mat->cmap, block)->N, flags_of(mat).ignore_other_ranks, block, by_rows});
  on_host.finish(0);
  ++mat->nonzerostate;  // As MatSetPreallocationCOO() does.
}

std::size_t coo_count(Mat mat) {
  const auto* const structure = attached<CooStructure>(mat, device_coo_key());
  require(structure && !has_host_coo_maps(mat), Failure::wrong_state,
          "Call MatSetPreallocationCOO() first, once the Mat has the type " MATAIJCUDAMANAGED
          " or " MATBAIJCUDAMANAGED);
  return structure->count();
}

void compose_coo_functions(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), function_name::preallocate_coo, entry<preallocate<false>>));
  call(PetscObjectComposeFunction(object(mat), function_name::preallocate_coo_local, entry<preallocate<true>>));
  call(PetscObjectComposeFunction(object(mat), function_name::set_values_coo, entry<set_values>));
}

void hide_coo_maps_from_other_types(Mat mat) {
  const auto current = composed<SetValues>(mat, function_name::set_values_coo);
  const auto* const maps = attached<void>(mat, device_coo_key());
  if (current != entry<set_values> && CooStructure::is_one(maps))
    call(PetscObjectCompose(object(mat), device_coo_key(), nullptr));
}

void uncompose_coo_functions(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), function_name::preallocate_coo,
                                  parents_function<Preallocate>(parent_of(mat), function_name::preallocate_coo)));
  call(PetscObjectComposeFunction(object(mat), function_name::preallocate_coo_local, nullptr));
  if (!attached<void>(mat, device_coo_key()))
    call(PetscObjectComposeFunction(object(mat), function_name::set_values_coo,
                                    parents_function<SetValues>(parent_of(mat), function_name::set_values_coo)));
}

}  // namespace cudamanaged
