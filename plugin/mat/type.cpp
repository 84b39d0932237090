#include "mat/type.hpp"

#include <array>
#include <string>

#include "mat/halo.hpp"
#include "mat/values.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

constexpr const char* any_product = "MatProductSetFromOptions_anytype_C";
constexpr const char* retrieve_values_name = "MatRetrieveValues_C";
using MatFunction = PetscErrorCode (*)(Mat);

MatFunction parent_retrieve_values = nullptr;

const char* parent_type(Distribution distribution) {
  return distribution == Distribution::parallel ? MATMPIAIJ : MATSEQAIJ;
}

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
  if (distribution == Distribution::sequential) {
    call(PetscObjectQueryFunction(object(probe.get()), retrieve_values_name, &parent_retrieve_values));
  }
  return *probe->ops;
}

std::array<Mat, 2> blocks_of(Mat mat) {
  std::array<Mat, 2> blocks{};
  call(MatMPIAIJGetSeqAIJ(mat, &blocks[0], &blocks[1], nullptr));
  return blocks;
}

/// PETSc's own leaves the state as it was, and a device copy would go stale.
void retrieve_values(Mat mat) {
  before_host_operation(mat, "MatRetrieveValues");
  call(parent_retrieve_values(mat));
  call(PetscObjectStateIncrease(object(mat)));
}

/// Products of mixed types are looked up by name, so look again under the parent's.
void find_product_as_aij(Mat result) {
  const Mat_Product& product = *result->product;
  const std::array<Mat, 3> factors{product.A, product.B, product.type == MATPRODUCT_ABC ? product.C : nullptr};
  std::string name = "MatProductSetFromOptions";
  for (Mat factor : factors) {
    if (factor) name += concat("_", is_ours(factor) ? parent_type(distribution_of(factor)) : object(factor)->type_name);
  }
  name += "_C";
  MatFunction found = nullptr;
  for (Mat factor : factors) {
    if (factor && !found) call(PetscObjectQueryFunction(object(factor), name.c_str(), &found));
    // We may have been asked before a factor that has a general rule of its own.
    if (factor && !found && !is_ours(factor)) call(PetscObjectQueryFunction(object(factor), any_product, &found));
  }
  if (found) call(found(result));
}

template <Distribution distribution>
struct Life {
  static constexpr bool parallel = distribution == Distribution::parallel;

  static void forget(Mat mat) {
    parallel ? Halo::discard(mat) : Block::discard(mat);
    call(PetscObjectComposeFunction(object(mat), any_product, nullptr));
    if (std::string_view(mat->defaultvectype) == VECCUDAMANAGED) call(MatSetVecType(mat, VECSTANDARD));
  }

  static void destroy(Mat mat) {
    forget(mat);
    call(parent_ops(distribution).destroy(mat));
  }

  /// The values move now, not at the first product, because users keep the pointer from MatSeqAIJGetArray().
  static void settle(Mat mat) { parallel ? take_over_blocks(mat) : move_values(mat); }

  static void end_assembly(Mat mat, MatAssemblyType type) {
    before_host_operation(mat, "MatAssemblyEnd", true);
    call(parent_ops(distribution).assemblyend(mat, type));
    if (type == MAT_FINAL_ASSEMBLY) settle(mat);
  }

  static void duplicate(Mat mat, MatDuplicateOption option, Mat* result) {
    before_host_operation(mat, "MatDuplicate");
    OwnedMat copy;
    call(parent_ops(distribution).duplicate(mat, option, copy.out()));
    if (copy->assembled) settle(copy);
    *result = copy.release();
  }

  /// Some options put the parent's own entries back in the table.
  static void set_option(Mat mat, MatOption option, PetscBool value) {
    call(parent_ops(distribution).setoption(mat, option, value));
    if (option == MAT_SORTED_FULL) set_host_ops(*mat->ops, distribution);
  }

  static void set_ops(_MatOps& ops) {
    ops.setoption = entry<set_option>;
    ops.destroy = entry<destroy>;
    ops.assemblyend = entry<end_assembly>;
    ops.duplicate = entry<duplicate>;
    set_multiply_ops(ops, distribution);
    set_host_ops(ops, distribution);
    set_conversion_ops(ops);
  }

  static void take(Mat mat) {
    context();
    set_ops(*mat->ops);
    call(PetscObjectChangeTypeName(object(mat), parallel ? MATMPIAIJCUDAMANAGED : MATSEQAIJCUDAMANAGED));
    call(MatSetVecType(mat, VECCUDAMANAGED));
    call(MatBindToCPU(mat, PETSC_FALSE));  // Host types are born bound.
    call(PetscObjectComposeFunction(object(mat), any_product, entry<find_product_as_aij>));
    if (!parallel) call(PetscObjectComposeFunction(object(mat), retrieve_values_name, entry<retrieve_values>));
    if (mat->assembled) settle(mat);
  }

  static void give(Mat mat) {
    forget(mat);
    call(MatBindToCPU(mat, PETSC_TRUE));
    // Put back each entry that is ours, and keep those that the user or a DM has set.
    using Table = std::array<void (*)(), sizeof(_MatOps) / sizeof(void (*)())>;
    static_assert(sizeof(Table) == sizeof(_MatOps));
    const auto as_table = [](const _MatOps& ops) {
      Table table{};
      std::memcpy(table.data(), &ops, sizeof(ops));
      return table;
    };
    _MatOps our_ops = parent_ops(distribution);
    set_ops(our_ops);
    const Table ours = as_table(our_ops);
    const Table parents = as_table(parent_ops(distribution));
    Table table = as_table(*mat->ops);
    for (std::size_t k = 0; k < table.size(); ++k) {
      if (table[k] == ours[k]) table[k] = parents[k];
    }
    std::memcpy(mat->ops, table.data(), sizeof(table));
    call(PetscObjectChangeTypeName(object(mat), parent_type(distribution)));
    if (!parallel) {
      call(PetscObjectComposeFunction(object(mat), retrieve_values_name, parent_retrieve_values));
      return;
    }
    for (Mat block : blocks_of(mat)) {
      if (block && is_ours(block)) hand_back(block);
    }
  }

  static void construct(Mat mat) {
    call(PetscObjectChangeTypeName(object(mat), nullptr));  // Or MatSetType() would take this for a conversion.
    become_parent(mat, distribution);
    mat->spptr = nullptr;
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

void register_mat_types() {
  call(MatRegisterRootName(MATAIJCUDAMANAGED, MATSEQAIJCUDAMANAGED, MATMPIAIJCUDAMANAGED));
  call(MatRegister(MATSEQAIJCUDAMANAGED, entry<Sequential::construct>));
  call(MatRegister(MATMPIAIJCUDAMANAGED, entry<Parallel::construct>));
}

bool is_ours(Mat mat) {
  const std::string_view type = object(mat)->type_name ? object(mat)->type_name : "";
  return type == MATSEQAIJCUDAMANAGED || type == MATMPIAIJCUDAMANAGED;
}

Distribution distribution_of(Mat mat) {
  return has_base_type(mat, MATMPIAIJ) ? Distribution::parallel : Distribution::sequential;
}

void take_over(Mat mat) {
  distribution_of(mat) == Distribution::parallel ? Parallel::take(mat) : Sequential::take(mat);
}

void take_over_blocks(Mat mat) {
  for (Mat block : blocks_of(mat)) {
    if (is_ours(block)) continue;
    if (!has_type(block, MATSEQAIJ)) call(MatConvert(block, MATSEQAIJ, MAT_INPLACE_MATRIX, &block));
    take_over(block);
    call(MatBindToCPU(block, bound_to_host(mat) ? PETSC_TRUE : PETSC_FALSE));
  }
}

void hand_back(Mat mat) {
  distribution_of(mat) == Distribution::parallel ? Parallel::give(mat) : Sequential::give(mat);
}

}  // namespace cudamanaged
