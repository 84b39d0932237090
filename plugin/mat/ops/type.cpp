#include "mat/ops/type.hpp"

#include <array>
#include <string>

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
void become_parent(Mat mat, Distribution distribution) {
  call(MatSetType(mat, parent_type(distribution)));
  require(has_type(mat, parent_type(distribution)), Failure::unsupported,
          MATAIJCUDAMANAGED " cannot be combined with -mat_seqaij_type");
}

_MatOps probe_ops(Distribution distribution) {
  OwnedMat probe;
  call(MatCreate(PETSC_COMM_SELF, probe.out()));
  become_parent(probe, distribution);
  return *probe->ops;
}

/// Reports the side of the arrays that our Vecs give to other packages, which choose their own side by it.
void get_memory_type(Mat mat, PetscMemType* type) {
  *type = context().device->queue.has_peer() && !bound_to_host(mat) ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST;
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

template <Distribution distribution>
struct Life {
  static constexpr bool parallel = distribution == Distribution::parallel;

  static void forget(Mat mat) {
    MatState::discard(mat);
    if (!parallel) watch_array_access(mat, nullptr);
    compose_products(mat, nullptr);
    if (std::string_view(mat->defaultvectype) == VECCUDAMANAGED) call(MatSetVecType(mat, VECSTANDARD));
  }

  static void destroy(Mat mat) {
    forget(mat);
    drop_our_functions(mat);
    call(parent_ops(distribution).destroy(mat));
  }

  /// The values move now, not at the first product, because users keep the pointer from MatSeqAIJGetArray().
  static void end_assembly(Mat mat, MatAssemblyType type) {
    std::optional<HostWork> work;
    if (!parallel && assembly_may_compact(mat)) work.emplace(mat, "MatAssemblyEnd", Touch::few);
    if (parallel) {
      Halo& halo = Halo::of(mat);
      halo.fill.end();
      if (halo.watch.is_expected(mat)) halo.watch.expect(mat, 1);  // The parts see their own new entries.
    } else if (!SeqMatrix::of(mat).end_fill() && !work) {
      SeqMatrix::of(mat).expect_empty_assembly();
    }
    call(parent_ops(distribution).assemblyend(mat, type));
    context().device->queue.end_fill();
    if (type == MAT_FINAL_ASSEMBLY) settle_values(mat);
  }

  /// Some options put the parent's own entries back in the table.
  static void set_option(Mat mat, MatOption option, PetscBool value) {
    call(parent_ops(distribution).setoption(mat, option, value));
    if (option == MAT_KEEP_NONZERO_PATTERN) flags_of(mat).keep_nonzero_pattern = value;
    if (option == MAT_IGNORE_OFF_PROC_ENTRIES) flags_of(mat).ignore_other_ranks = value;
    if (option == MAT_SORTED_FULL) set_host_ops(*mat->ops, distribution);
  }

  static void set_ops(_MatOps& ops) {
    ops.setoption = entry<set_option>;
    ops.destroy = entry<destroy>;
    ops.assemblyend = entry<end_assembly>;
    set_multiply_ops(ops, distribution);
    set_sor_ops(ops, distribution);
    set_edit_ops(ops);
    set_zeroing_ops(ops);
    set_combining_ops(ops);
    set_summary_ops(ops);
    set_product_ops(ops);
    set_host_ops(ops, distribution);
    set_conversion_ops(ops);
    set_extraction_ops(ops);
    petsc_version::set_memory_type_op(ops, entry<get_memory_type>);
  }

  static void take(Mat mat) {
    context();
    require_spare_pointer();
    require_known_state_counts();
    note_loaded_on(comm_of(mat));
    set_ops(*mat->ops);
    wear_type_name(object(mat), parallel ? MATMPIAIJCUDAMANAGED : MATSEQAIJCUDAMANAGED);
    call(MatSetVecType(mat, VECCUDAMANAGED));
    call(MatBindToCPU(mat, PETSC_FALSE));  // Host types are born bound.
    compose_products(mat, entry<choose_product_algorithm>);
    if (!parallel) {
      compose_storing_functions(mat);
      watch_array_access(mat, HostWork::before_array_access);
    }
    compose_coo_functions(mat);
    if (mat->assembled) settle_values(mat);
  }

  static void give(Mat mat) {
    if (!parallel) {
      SeqMatrix::of(mat).before_host_use("MatConvert", false);
      SeqMatrix::of(mat).before_host_write();
      uncompose_storing_functions(mat);
    }
    uncompose_coo_functions(mat);
    forget(mat);
    call(MatBindToCPU(mat, PETSC_TRUE));
    _MatOps our_ops = parent_ops(distribution);
    set_ops(our_ops);
    restore_parents_ops(*mat->ops, our_ops, parent_ops(distribution));
    wear_type_name(object(mat), parent_type(distribution));
    if (!parallel) return;
    for (Mat part : parts_of(mat)) {
      if (part && is_ours(part)) hand_back(part);
    }
  }

  static void construct(Mat mat) {
    wear_type_name(object(mat), nullptr);  // With a name, MatSetType() would convert the matrix.
    become_parent(mat, distribution);
    spare_pointer(mat) = nullptr;
    take(mat);
  }
};

using Sequential = Life<Distribution::sequential>;
using Parallel = Life<Distribution::parallel>;

}  // namespace

const _MatOps& parent_ops(Distribution distribution) {
  static const _MatOps sequential = probe_ops(Distribution::sequential);
  static const _MatOps parallel = probe_ops(Distribution::parallel);
  return distribution == Distribution::parallel ? parallel : sequential;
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
  call(MatRegister(MATSEQAIJCUDAMANAGED, entry<Sequential::construct>));
  call(MatRegister(MATMPIAIJCUDAMANAGED, entry<Parallel::construct>));
}

void drop_our_functions(Mat mat) {
  compose_products(mat, nullptr);
  call(PetscObjectComposeFunction(object(mat), function_name::preallocate_coo_local, nullptr));
}

void take_over(Mat mat) {
  distribution_of(mat) == Distribution::parallel ? Parallel::take(mat) : Sequential::take(mat);
}

void take_over_parts(Mat mat) {
  for (Mat part : parts_of(mat)) {
    if (is_ours(part)) continue;
    if (!has_type(part, MATSEQAIJ)) call(MatConvert(part, MATSEQAIJ, MAT_INPLACE_MATRIX, &part));
    take_over(part);
    call(MatBindToCPU(part, bound_to_host(mat) ? PETSC_TRUE : PETSC_FALSE));
  }
}

void hand_back(Mat mat) {
  distribution_of(mat) == Distribution::parallel ? Parallel::give(mat) : Sequential::give(mat);
}

}  // namespace cudamanaged
