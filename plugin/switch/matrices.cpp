#include <petscpc.h>

#include "intrusions/assembly_state.hpp"
#include "intrusions/dense_fields.hpp"
#include "intrusions/seqaij_fields.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/kept_values.hpp"
#include "petsc/logging.hpp"
#include "petsc/marked_scope.hpp"
#include "switch/hooks.hpp"
#include "switch/switch.hpp"

namespace cudamanaged {
namespace {

constexpr const char* watched = "cudamanaged_switch";

/// The program may change such values with no word to PETSc, which a copy on the GPU would miss. Collective.
bool stands_on_users_array(Mat mat) {
  if (!mat->preallocated) return false;
  if (is_dense(mat)) {
    Mat local = local_rows(mat);
    const PetscScalar* const array = dense_array_of(local);
    const bool is_movable =
        (!array || (petsc_owns_dense_array(local) && !kept_access(local, array))) && fits_one_array(shape_of(mat));
    return !on_all_ranks(comm_of(mat), is_movable);
  }
  const std::array<Mat, 2> parts = sequential_parts_of(mat);
  return !on_all_ranks(comm_of(mat), std::all_of(parts.begin(), parts.end(), [](Mat part) {
                         return !part || !values_of(part) || petsc_owns_values(part);
                       }));
}

/// Negative while it is not known. Only a collective call may add up the ranks' sizes.
PetscInt64 known_size(Mat mat) {
  const bool is_alone = size_of(comm_of(mat)) == 1;
  const PetscInt rows = is_alone && mat->rmap->N < 0 ? mat->rmap->n : mat->rmap->N;
  const PetscInt columns = is_alone && mat->cmap->N < 0 ? mat->cmap->n : mat->cmap->N;
  return std::max(rows, columns);
}

void offer(Mat mat) {
  const bool is_wanted = known_size(mat) >= 0 && takes_size(comm_of(mat), known_size(mat));
  if (is_wanted && is_watched(mat)) adopt_mat(mat);
}

/// PETSc is in the middle of a call of the user's, and may hold pointers into the matrix.
using InsideCall = MarkedScope<struct InsideCallTag>;

struct Creates {
  template <class Next, class... Args>
  static void handle(Next next, Args... args) {
    next(args...);
    watch_mat(*std::get<Mat*>(std::tuple(args...)));
  }
};

/// For a call after which the matrix may have a type and a size.
struct Shapes {
  template <class Next, class... Args>
  static void handle(Next next, Mat mat, Args... args) {
    {
      const InsideCall inside;
      next(mat, args...);
    }
    if (!InsideCall::active()) offer(mat);
  }
};

struct Assembles {
  template <class Next>
  static void handle(Next next, Mat mat, MatAssemblyType type) {
    type == MAT_FINAL_ASSEMBLY ? Shapes::handle(next, mat, type) : next(mat, type);
  }
};

/// For a collective call that fixes the layout, and whose work depends on the type.
struct FixesLayout {
  template <class Next, class... Args>
  static void handle(Next next, Mat mat, Args... args) {
    const auto has_size = [](PetscLayout layout) { return layout->n >= 0 || layout->N >= 0; };
    if (mat && is_watched(mat) && has_size(mat->rmap) && has_size(mat->cmap)) {
      if (!object(mat)->type_name) call(MatSetType(mat, MATAIJ));
      if (is_plain(mat)) {
        call(PetscLayoutSetUp(mat->rmap));
        call(PetscLayoutSetUp(mat->cmap));
      }
      offer(mat);
    }
    Shapes::handle(next, mat, args...);
  }
};

struct CreatesVecs {
  template <class Next>
  static void handle(Next next, Mat mat, Vec* right, Vec* left) {
    FixesLayout::handle(next, mat, right, left);
    for (Vec* made : {right, left}) {
      if (made) pass_on_asked_type(object(mat), object(*made));
    }
  }
};

struct SetsType {
  template <class Next>
  static void handle(Next next, Mat mat, MatType type) {
    if (!mat || !type || has_named_type(mat, "-mat_type")) return next(mat, type);
    note_asked_type(object(mat), type);
    const std::string_view asked = type;
    const TypeNames& names = names_of(parent_of(mat));
    if (is_ours(mat) && (asked == names.plain_root || asked == names.plain)) return;
    if (is_our_dense(mat) && (asked == MATDENSE || asked == (local_rows(mat) == mat ? MATSEQDENSE : MATMPIDENSE)))
      return;
    Shapes::handle(next, mat, without_stock_cuda(type));
  }
};

struct Converts {
  template <class Next>
  static void handle(Next next, Mat mat, MatType type, MatReuse reuse, Mat* result) {
    next(mat, mat && has_named_type(mat, "-mat_type") ? type : without_stock_cuda(type), reuse, result);
    if (reuse == MAT_REUSE_MATRIX) return;
    if (type && std::string_view(type) != MATSAME) note_asked_type(object(*result), type);
    watch_mat(*result);
  }
};

/// cuSPARSE factors only PETSc's own CUDA matrices, which the program now has only if an option names them.
struct NamesSolver {
  template <class Next, class Handle, class... Args>
  static void handle(Next next, Handle handle, MatSolverType type, Args... args) {
    const bool keeps_stock = !handle || has_named_type(handle, "-mat_type") || has_named_type(handle, "-dm_mat_type");
    next(handle, keeps_stock ? type : without_stock_cuda(type), args...);
  }
};

#if defined(PETSC_HAVE_CUDA)
template <auto OnHost>
struct CreatesOnGpu {
  template <class Next, class... Args>
  static void handle(Next, Args... args) {
    call(OnHost(args...));
    take_over(*last_of(args...));
    note_asked_type(object(*last_of(args...)), MATAIJCUSPARSE);
  }
};
#endif

}  // namespace

void adopt_mat(Mat mat) {
  if (has_type(mat, MATSHELL) && std::string_view(mat->defaultvectype) == VECSTANDARD) {
    if (!has_named_type(mat, "-vec_type") && !has_named_type(mat, "-mat_vec_type"))
      call(MatSetVecType(mat, VECCUDAMANAGED));
    return;
  }
  if (!(is_plain(mat) || is_plain_dense(mat)) || collects_entries(mat) || mat->factortype != MAT_FACTOR_NONE ||
      mat->structure_only)
    return;
  if (has_named_type(mat, "-mat_type") || has_named_type(mat, "-mat_seqaij_type")) return;
  if (!stands_on_users_array(mat)) return is_dense(mat) ? take_over_dense(mat) : take_over(mat);
  inform(mat, "The switch leaves the matrix alone, because its array is the user's");
  call(PetscObjectCompose(object(mat), watched, nullptr));
}

bool is_watched(Mat mat) { return attached<bool>(mat, watched) != nullptr; }

void watch_mat(Mat mat) {
  attach(mat, watched, std::make_unique<bool>(true));
  offer(mat);
}

void switch_matrices(Redirections& redirections) {
  CUDAMANAGED_HOOK(MatCreate, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateAIJ, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateSeqAIJ, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateSeqAIJFromTriple, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateMPIAIJWithSeqAIJ, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateMPIAIJSumSeqAIJ, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateFromOptions, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateMPIAIJWithArrays, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateBAIJ, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateSeqBAIJ, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateMPIBAIJWithArrays, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateDense, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateSeqDense, Creates, users_calls);
  CUDAMANAGED_HOOK(MatCreateShell, Creates, users_calls);
  CUDAMANAGED_HOOK(MatSetType, SetsType, users_calls);
  CUDAMANAGED_HOOK(MatSetSizes, Shapes, users_calls);
  CUDAMANAGED_HOOK(MatSetFromOptions, Shapes, users_calls);
  // A dense matrix is adopted before the program can have a pointer to its array.
  CUDAMANAGED_HOOK(MatSeqDenseSetPreallocation, Shapes, users_calls);
  CUDAMANAGED_HOOK(MatMPIDenseSetPreallocation, Shapes, users_calls);
  CUDAMANAGED_HOOK(MatLoad, Shapes, users_calls);
  CUDAMANAGED_HOOK(MatAssemblyEnd, Assembles, all_calls);
  CUDAMANAGED_HOOK(MatSetUp, FixesLayout, users_calls);
  CUDAMANAGED_HOOK(MatCreateVecs, CreatesVecs, users_calls);
  CUDAMANAGED_HOOK(MatSetPreallocationCOO, FixesLayout, users_calls);
  CUDAMANAGED_HOOK(MatSetPreallocationCOOLocal, FixesLayout, users_calls);
  CUDAMANAGED_HOOK(MatConvert, Converts, users_calls);
  CUDAMANAGED_HOOK(MatGetFactor, NamesSolver, users_calls);
  CUDAMANAGED_HOOK(PCFactorSetMatSolverType, NamesSolver, users_calls);
#if defined(PETSC_HAVE_CUDA)
  CUDAMANAGED_HOOK(MatCreateAIJCUSPARSE, CreatesOnGpu<MatCreateAIJ>, users_calls);
  CUDAMANAGED_HOOK(MatCreateSeqAIJCUSPARSE, CreatesOnGpu<MatCreateSeqAIJ>, users_calls);
#endif
}

}  // namespace cudamanaged
