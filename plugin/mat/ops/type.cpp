#include "mat/ops/type.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <tuple>

#include "intrusions/assembly_state.hpp"
#include "intrusions/composed_functions.hpp"
#include "intrusions/object_layout.hpp"
#include "intrusions/seqaij_fields.hpp"
#include "intrusions/worn_names.hpp"
#include "mat/storage/halo.hpp"
#include "mat/storage/values.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// -mat_seqaij_type would make the parent a subtype, whose data we do not know.
void become_parent(Mat mat, Parent parent) {
  call(MatSetType(mat, parent_type(parent)));
  require(has_type(mat, parent_type(parent)), Failure::unsupported,
          MATAIJCUDAMANAGED " cannot be combined with -mat_seqaij_type");
}

/// With a block size, the table as preallocation leaves it.
_MatOps probe_ops(Parent parent, PetscInt block = 0) {
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  become_parent(probe, parent);
  if (block > 0) {
    call(MatSetSizes(probe, block, block, block, block));
    call(MatSeqBAIJSetPreallocation(probe, block, 1, nullptr));
  }
  return *probe->ops;
}

/// The keys under which PETSc looks for a product with our matrices. A virtual transpose's general rule would be tried
/// before ours, and refuses the triple product that AIJ offers by name.
std::array<std::string, 3> product_keys() {
  return {function_name::any_product,
          function_name::product_of({MATTRANSPOSEVIRTUAL, MATSEQAIJCUDAMANAGED, MATSEQAIJCUDAMANAGED}),
          function_name::product_of({MATTRANSPOSEVIRTUAL, MATMPIAIJCUDAMANAGED, MATMPIAIJCUDAMANAGED})};
}

void compose_products(Mat mat, PetscErrorCode (*choose)(Mat)) {
  static const auto& keys = *new auto(product_keys());  // Never destroyed: a leaked matrix may be freed at exit.
  for (const std::string& key : keys) call(PetscObjectComposeFunction(object(mat), key.c_str(), choose));
}

/// Parallel BAIJ's assembly goes to its parts' values with no accessor.
void expect_entries(Mat mat, std::optional<HostWork>& work) {
  if (may_receive_entries(mat)) {
    work.emplace(mat, "MatSetValues", Touch::fills).begin_fill(mat);
  } else if (context().device->platform.limited() && !mat->nooffprocentries) {
    context().device->queue.drain();
  }
}

template <Parent parent>
struct Life {
  static constexpr bool parallel = is_parallel(parent);
  static constexpr Distribution distribution = parallel ? Distribution::parallel : Distribution::sequential;

  static void forget(Mat mat) {
    MatState::discard(mat);
    if (parent == Parent::seqaij) watch_array_access(mat, nullptr);
    if (has_blocks(parent)) forget_expanded_blocks(mat);
    compose_products(mat, nullptr);
    if (std::string_view(mat->defaultvectype) == VECCUDAMANAGED) call(MatSetVecType(mat, VECSTANDARD));
  }

  static void destroy(Mat mat) {
    forget(mat);
    drop_our_functions(mat);
    call(parent_ops(parent).destroy(mat));
  }

  /// The values move now, not at the first product, because users keep the pointer from MatSeqAIJGetArray().
  static void end_assembly(Mat mat, MatAssemblyType type) {
    std::optional<HostWork> work;
    if (!parallel && assembly_may_compact(mat)) work.emplace(mat, "MatAssemblyEnd", Touch::few);
    if (parallel) {
      if (has_blocks(parent)) expect_entries(mat, work);
      Halo& halo = Halo::of(mat);
      halo.fill.end();
      if (halo.watch.is_expected(mat)) halo.watch.expect(mat, 1);  // The parts see their own new entries.
    } else if (!SeqMatrix::of(mat).end_fill() && !work) {
      SeqMatrix::of(mat).expect_empty_assembly();
    }
    const auto set_values = mat->ops->setvalues;
    call(parent_ops(parent).assemblyend(mat, type));
    // -mat_use_hash_table keeps pointers to the values, which we move.
    if (parent == Parent::mpibaij && mat->ops->setvalues != set_values) set_filling_ops(*mat->ops, parent);
    if (parent == Parent::seqbaij && !mat->was_assembled) {  // Preallocation has chosen these by the block size.
      const _MatOps before = *mat->ops;
      set_multiply_ops(*mat->ops, distribution);
      set_sor_ops(*mat->ops, distribution);
      restore_replaced_ops(*mat->ops, before, parent_ops(parent));
    }
    context().device->queue.end_fill();
    if (type == MAT_FINAL_ASSEMBLY) settle_values(mat);
  }

  /// Some options put the parent's own entries back in the table.
  static void set_option(Mat mat, MatOption option, PetscBool value) {
    call(parent_ops(parent).setoption(mat, option, value));
    if (option == MAT_KEEP_NONZERO_PATTERN) flags_of(mat).keep_nonzero_pattern = value;
    if (option == MAT_IGNORE_OFF_PROC_ENTRIES) flags_of(mat).ignore_other_ranks = value;
    if (option == MAT_SORTED_FULL) set_host_ops(*mat->ops, parent);
  }

  static void set_ops(_MatOps& ops) {
    ops.setoption = entry<set_option>;
    ops.destroy = entry<destroy>;
    ops.assemblyend = entry<end_assembly>;
    set_multiply_ops(ops, distribution);
    set_sor_ops(ops, distribution);
    set_edit_ops(ops);
    set_zeroing_ops(ops);
    set_combining_ops(ops, parent);
    set_summary_ops(ops);
    if (has_blocks(parent)) {
      ops.multhermitiantranspose = nullptr;  // PETSc then conjugates the Vecs, as it does for AIJ.
      ops.multhermitiantransposeadd = nullptr;
    } else {
      set_product_ops(ops);
    }
    set_host_ops(ops, parent);
    set_conversion_ops(ops);
    set_extraction_ops(ops);
    petsc_version::set_memory_type_op(ops, entry<get_memory_type>);
  }

  static void take(Mat mat, OldValues old = OldValues::keep) {
    context();
    require_spare_pointer();
    require_known_state_counts();
    note_loaded_on(comm_of(mat));
    redirect_new_libraries();
    const _MatOps before = *mat->ops;
    set_ops(*mat->ops);
    if (parent == Parent::mpibaij) set_filling_ops(*mat->ops, parent);
    restore_replaced_ops(*mat->ops, before, parent_ops(parent));
    wear_type_name(object(mat), names_of(parent).ours);
    call(MatSetVecType(mat, VECCUDAMANAGED));
    call(MatBindToCPU(mat, PETSC_FALSE));  // Host types are born bound.
    compose_products(mat, entry<choose_product_algorithm>);
    if (!parallel) {
      compose_storing_functions(mat);
      has_blocks(parent) ? compose_baij_accessors(mat) : HostWork::watch_accessors(mat, true);
    }
    compose_coo_functions(mat);
    if (mat->assembled) parallel ? take_over_parts(mat) : move_values(mat, old);
  }

  static void give(Mat mat) {
    if (!parallel) {
      SeqMatrix::of(mat).before_host_use("MatConvert", false);
      SeqMatrix::of(mat).before_host_write();
      uncompose_storing_functions(mat);
      if (has_blocks(parent)) uncompose_baij_accessors(mat);
    }
    uncompose_coo_functions(mat);
    forget(mat);
    call(MatBindToCPU(mat, PETSC_TRUE));
    _MatOps our_ops = parent_ops(parent);
    set_ops(our_ops);
    const bool is_tuned = parent == Parent::seqbaij && mat->preallocated;
    exchange_ops(*mat->ops, our_ops, is_tuned ? probe_ops(parent, PetscAbsInt(mat->rmap->bs)) : parent_ops(parent));
    wear_type_name(object(mat), parent_type(parent));
    if (!parallel) return;
    for (Mat part : parts_of(mat)) {
      if (part && is_ours(part)) hand_back(part);
    }
  }

  static void construct(Mat mat) {
    wear_type_name(object(mat), nullptr);  // With a name, MatSetType() would convert the matrix.
    become_parent(mat, parent);
    spare_pointer(mat) = nullptr;
    take(mat);
  }
};

_MatOps table_of(Parent parent) {
  _MatOps ops = probe_ops(parent);
  if (parent == Parent::seqbaij) ops.sor = probe_ops(parent, 1).sor;
  return ops;
}

}  // namespace

const _MatOps& parent_ops(Parent parent) {
  static std::array<std::optional<_MatOps>, 4> tables;
  std::optional<_MatOps>& table = tables[static_cast<std::size_t>(parent)];
  return table ? *table : table.emplace(table_of(parent));
}

bool has_replaced_ops(Mat mat) {
  static std::array<std::optional<_MatOps>, 4> tables;
  const Parent parent = parent_of(mat);
  std::optional<_MatOps>& ours = tables[static_cast<std::size_t>(parent)];
  if (!ours) for_parent(parent, [&](auto constant) { Life<constant()>::set_ops(ours.emplace(parent_ops(parent))); });
  const auto shortcuts = [](const _MatOps& ops) {
    return std::tie(ops.mult, ops.multadd, ops.multtranspose, ops.multtransposeadd, ops.residual, ops.sor);
  };
  return shortcuts(*mat->ops) != shortcuts(*ours) || has_programs_op(*mat->ops);
}

bool has_replaced_part(Mat mat) {
  if (distribution_of(mat) == Distribution::sequential) return false;
  const std::array<Mat, 2> parts = parts_of(mat);
  return std::any_of(parts.begin(), parts.end(),
                     [](Mat part) { return part && is_ours(part) && has_replaced_ops(part); });
}

void get_memory_type(Mat mat, PetscMemType* type) {
  *type = context().device->queue.has_peer() && !bound_to_host(mat) ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST;
}

MatFlags& flags_of(Mat mat) {
  return distribution_of(mat) == Distribution::parallel ? Halo::of(mat).flags : SeqMatrix::of(mat).flags;
}

void settle_values(Mat mat) {
  distribution_of(mat) == Distribution::parallel ? take_over_parts(mat) : move_values(mat);
}

void register_mat_types() {
  Halo::take_over_parts = take_over_parts;
  call(MatRegisterRootName(MATAIJCUDAMANAGED, MATSEQAIJCUDAMANAGED, MATMPIAIJCUDAMANAGED));
  call(MatRegisterRootName(MATBAIJCUDAMANAGED, MATSEQBAIJCUDAMANAGED, MATMPIBAIJCUDAMANAGED));
  for (const Parent parent : {Parent::seqaij, Parent::mpiaij, Parent::seqbaij, Parent::mpibaij})
    for_parent(parent,
               [&](auto constant) { call(MatRegister(names_of(parent).ours, entry<Life<constant()>::construct>)); });
}

void drop_our_functions(Mat mat) {
  compose_products(mat, nullptr);
  call(PetscObjectComposeFunction(object(mat), function_name::preallocate_coo_local, nullptr));
  if (!has_blocks(mat)) return;
  for (const char* name : {function_name::preallocate_coo, function_name::set_values_coo})
    call(PetscObjectComposeFunction(object(mat), name, nullptr));
}

void take_over(Mat mat, OldValues old) {
  for_parent(parent_of(mat), [&](auto constant) { Life<constant()>::take(mat, old); });
}

void take_over_parts(Mat mat) {
  for (Mat part : parts_of(mat)) {
    if (is_ours(part)) continue;
    if (!is_plain(part)) call(MatConvert(part, has_blocks(mat) ? MATSEQBAIJ : MATSEQAIJ, MAT_INPLACE_MATRIX, &part));
    take_over(part);
    call(MatBindToCPU(part, bound_to_host(mat) ? PETSC_TRUE : PETSC_FALSE));
  }
}

void hand_back(Mat mat) {
  for_parent(parent_of(mat), [&](auto constant) { Life<constant()>::give(mat); });
}

}  // namespace cudamanaged
