#include "mat/dense/type.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "exec/context.hpp"
#include "intrusions/dense_fields.hpp"
#include "intrusions/matrix_spptr.hpp"
#include "intrusions/object_layout.hpp"
#include "intrusions/worn_names.hpp"
#include "mat/dense/ops.hpp"
#include "mat/ops/ops.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

/// Stands for an array while the parent preallocates, so that it allocates none.
PetscScalar stand_in;

bool is_parallel_dense(Mat mat) { return has_base_type(mat, MATMPIDENSE); }

void give_array(Mat local, const PetscScalar* array) {
  DenseArray& state = DenseArray::of(local);
  array ? state.lend(array == &stand_in ? nullptr : array) : state.allocate();
}

void preallocate_sequential(Mat mat, PetscScalar* array) {
  DenseArray::of(mat).require_whole();
  DenseArray::of(mat).stand_on({});
  call_dense_parent("SeqDenseSetPreallocation", mat, &stand_in);
  set_dense_array(mat, nullptr, false);
  give_array(mat, array);
}

void preallocate_parallel(Mat mat, PetscScalar* array) {
  if (!local_rows(mat) || !is_our_dense(local_rows(mat))) {
    call_dense_parent("MPIDenseSetPreallocation", mat, &stand_in);
    set_dense_array(local_rows(mat), nullptr, false);
    take_over_dense(local_rows(mat));
    call(MatBindToCPU(local_rows(mat), bound_to_host(mat) ? PETSC_TRUE : PETSC_FALSE));
  }
  preallocate_sequential(local_rows(mat), array);
  mat->preallocated = mat->assembled = PETSC_TRUE;
}

void set_leading_dimension(Mat mat, PetscInt lda) {
  const DenseArray& array = DenseArray::of(mat);
  require(!array.owns_array() || array.shape().size() == 0 || static_cast<std::size_t>(lda) == array.shape().stride,
          Failure::wrong_order, "LDA cannot be changed after allocation of internal storage");
  call_dense_parent("DenseSetLDA", mat, lda);
  DenseArray::of(mat);
}

/// The parent makes the local matrix if there is none.
void set_parallel_leading_dimension(Mat mat, PetscInt lda) {
  call_dense_parent("DenseSetLDA", mat, lda);
  if (!is_our_dense(local_rows(mat))) take_over_dense(local_rows(mat));
}

void bind_local_rows(Mat mat, PetscBool bound) {
  if (Mat local = local_rows(mat)) call(MatBindToCPU(local, bound));
}

void leave(Mat mat, bool keeps_values) {
  const DenseTable& parent = dense_parent(mat);
  if (!parent.is_parallel) DenseArray::detach(mat, keeps_values);
  for (const auto& [name, function] : parent.functions)
    call(PetscObjectComposeFunction(object(mat), name.c_str(), keeps_values ? function : nullptr));
  if (std::string_view(mat->defaultvectype) == VECCUDAMANAGED) call(MatSetVecType(mat, VECSTANDARD));
}

template <bool parallel>
void destroy(Mat mat) {
  decltype(_MatOps::destroy) parents = nullptr;
  {
    // MatHeaderMerge() has taken the name away.
    const BorrowedName name(object(mat), parallel ? MATMPIDENSECUDAMANAGED : MATSEQDENSECUDAMANAGED);
    if (Mat local = local_rows(mat)) DenseArray::of(local).require_whole();
    parents = dense_parent(mat).ops.destroy;
    leave(mat, false);
  }
  call(parents(mat));
}

struct Tables {
  explicit Tables(bool is_parallel) {
    OwnedMat probe;
    call(MatCreate(PETSC_COMM_SELF, probe.out()));
    call(MatSetType(probe, is_parallel ? MATMPIDENSE : MATSEQDENSE));
    parent = ours = {is_parallel, *probe->ops};
    ours.ops.destroy = is_parallel ? entry<destroy<true>> : entry<destroy<false>>;
    ours.ops.productsetfromoptions = entry<choose_product_algorithm>;
    ours.functions.emplace_back(function_name::any_product,
                                reinterpret_cast<void (*)()>(entry<choose_product_algorithm>));
    petsc_version::set_memory_type_op(ours.ops, entry<get_memory_type>);
    if (is_parallel) {
      ours.ops.bindtocpu = entry<bind_local_rows>;
      ours.compose("MPIDenseSetPreallocation", entry<preallocate_parallel>);
      ours.compose("DenseSetLDA", entry<set_parallel_leading_dimension>);
    } else {
      ours.compose("SeqDenseSetPreallocation", entry<preallocate_sequential>);
      ours.compose("DenseSetLDA", entry<set_leading_dimension>);
      set_dense_access_ops(ours);
      set_dense_multiply_ops(ours);
    }
    set_dense_part_ops(ours);
    set_dense_arithmetic_ops(ours);
    set_dense_conversion_ops(ours);
    for (const auto& function : ours.functions)
      parent.functions.emplace_back(function.first, composed<void (*)()>(probe.get(), function.first.c_str()));
  }

  static const Tables& of(Mat mat) {
    static std::array<const Tables*, 2> made{};  // Never destroyed: a leaked matrix may be freed at exit.
    const bool is_parallel = is_parallel_dense(mat);
    const Tables*& tables = made[is_parallel ? 1 : 0];
    if (!tables) tables = new Tables(is_parallel);
    return *tables;
  }

  DenseTable parent{}, ours{};
};

template <bool parallel>
void construct(Mat mat) {
  wear_type_name(object(mat), nullptr);  // With a name, MatSetType() would convert the matrix.
  call(MatSetType(mat, parallel ? MATMPIDENSE : MATSEQDENSE));
  take_over_dense(mat);
}

OwnedMat create_unallocated(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt global_m, PetscInt global_n, PetscInt lda) {
  OwnedMat mat;
  call(MatCreate(comm, mat.out()));
  call(MatSetSizes(mat, m, n, global_m, global_n));
  call(MatSetType(mat, MATDENSECUDAMANAGED));
  call(PetscLayoutSetUp(mat->rmap));
  call(PetscLayoutSetUp(mat->cmap));
  require(on_all_ranks(comm, lda < 1 || lda >= mat->rmap->n), Failure::wrong_size,
          "On each rank, the leading dimension must be at least the number of local rows. Here they are ", lda, " and ",
          mat->rmap->n);
  if (lda > 0) call(MatDenseSetLDA(mat, lda));
  return mat;
}

void create_from_vec_type(MPI_Comm comm, VecType type, PetscInt m, PetscInt n, PetscInt global_m, PetscInt global_n,
                          PetscInt lda, PetscScalar* array, Mat* result) {
  if (!names_our_type(type))
    return call(onward<MatCreateDenseFromVecType>(comm, type, m, n, global_m, global_n, lda, array, result));
  call(PetscSplitOwnership(comm, &m, &global_m));
  call(PetscSplitOwnership(comm, &n, &global_n));
  const auto rows = static_cast<std::size_t>(m);
  if (on_all_ranks(comm, fits_one_array({rows, static_cast<std::size_t>(global_n), lda > 0 ? lda : rows}))) {
    *result = create_dense(comm, m, n, global_m, global_n, lda, array).release();
    return;
  }
  type = context().device->queue.has_peer() && PetscDefined(HAVE_CUDA) ? VECCUDA : VECSTANDARD;
  call(onward<MatCreateDenseFromVecType>(comm, type, m, n, global_m, global_n, lda, array, result));
}

}  // namespace

const DenseTable& dense_parent(Mat mat) { return Tables::of(mat).parent; }

void (*dense_parents_function(Mat mat, const char* function))() {
  const std::string key = function_name::of_dense(function);
  const auto& all = dense_parent(mat).functions;
  return std::find_if(all.begin(), all.end(), [&](const auto& each) { return each.first == key; })->second;
}

void register_dense_types() {
  call(MatRegisterRootName(MATDENSECUDAMANAGED, MATSEQDENSECUDAMANAGED, MATMPIDENSECUDAMANAGED));
  call(MatRegister(MATSEQDENSECUDAMANAGED, entry<construct<false>>));
  call(MatRegister(MATMPIDENSECUDAMANAGED, entry<construct<true>>));
}

void redirect_dense_functions(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatCreateDenseFromVecType, entry<create_from_vec_type>));
  redirect_stock_dense_accessors(redirections);
}

OwnedMat create_dense(MPI_Comm comm, PetscInt m, PetscInt n, PetscInt global_m, PetscInt global_n, PetscInt lda,
                      PetscScalar* array) {
  OwnedMat mat = create_unallocated(comm, m, n, global_m, global_n, lda);
  is_parallel_dense(mat) ? preallocate_parallel(mat, array) : preallocate_sequential(mat, array);
  return mat;
}

OwnedMat create_dense_like(Mat model) {
  OwnedMat mat;
  call(MatCreate(comm_of(model), mat.out()));
  call(MatSetLayouts(mat, model->rmap, model->cmap));
  call(MatSetType(mat, is_parallel_dense(model) ? MATMPIDENSECUDAMANAGED : MATDENSECUDAMANAGED));
  call(MatSetUp(mat));
  return mat;
}

OwnedMat create_dense_without_array(MPI_Comm comm, PetscInt m, PetscInt global_m, PetscInt columns, PetscInt lda) {
  return create_dense(comm, m, PETSC_DECIDE, global_m, columns, lda, &stand_in);
}

void take_over_dense(Mat mat) {
  context();
  require_spare_pointer();
  note_loaded_on(comm_of(mat));
  const Tables& tables = Tables::of(mat);
  if (!tables.ours.is_parallel) {
    DenseArray::attach(mat);
  } else if (Mat local = local_rows(mat)) {
    take_over_dense(local);
  }
  exchange_ops(*mat->ops, tables.parent.ops, tables.ours.ops);
  for (const auto& [name, function] : tables.ours.functions)
    call(PetscObjectComposeFunction(object(mat), name.c_str(), function));
  wear_type_name(object(mat), tables.ours.is_parallel ? MATMPIDENSECUDAMANAGED : MATSEQDENSECUDAMANAGED);
  call(MatSetVecType(mat, VECCUDAMANAGED));
  call(MatBindToCPU(mat, PETSC_FALSE));  // Host types are born bound.
}

void hand_back_dense(Mat mat) {
  const Tables& tables = Tables::of(mat);
  Mat local = local_rows(mat);
  if (local) DenseArray::of(local).require_whole();
  if (local && local != mat) hand_back_dense(local);
  leave(mat, true);
  exchange_ops(*mat->ops, tables.ours.ops, tables.parent.ops);
  wear_type_name(object(mat), tables.ours.is_parallel ? MATMPIDENSE : MATSEQDENSE);
  call(MatBindToCPU(mat, PETSC_TRUE));
}

}  // namespace cudamanaged
