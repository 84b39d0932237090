// Objects that change type, and objects of different types that meet.
#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"
#include "exec/vec_state.hpp"
#include "mat/ops/type.hpp"

namespace conformance {
namespace {

OwnedMat grid(const char* type) {
  OwnedMat mat = make_mat(type, 36, 36, stencil(6), Symmetry::symmetric);
  call(MatScale(mat, 2));
  return mat;
}

void set_diagonal_entries(Mat mat) {
  PetscInt first = 0;
  PetscInt end = 0;
  call(MatGetOwnershipRange(mat, &first, &end));
  for (PetscInt row = first; row < end; ++row) call(MatSetValue(mat, row, row, row + 1.0, ADD_VALUES));
}

TEST(Retyping, AMatrixKeepsItsPreallocationOptionsAndEntries) {
  OwnedMat mat;
  call(MatCreateAIJ(PETSC_COMM_WORLD, 4, 4, PETSC_DETERMINE, PETSC_DETERMINE, 2, nullptr, 0, nullptr, mat.out()));
  set_diagonal_entries(mat);
  {
    const ScopedOptions options("-mat_type aijcudamanaged");
    call(MatSetFromOptions(mat));
  }
  EXPECT_TRUE(is_ours(mat));
  MatInfo info;
  call(MatGetInfo(mat, MAT_LOCAL, &info));
  EXPECT_EQ(info.nz_allocated, 8);
  assemble(mat);
  call(MatScale(mat, 2));
  call(MatSetType(mat, MATAIJ));
  EXPECT_FALSE(is_ours(mat));
  PetscReal largest = 0;
  call(MatNorm(mat, NORM_INFINITY, &largest));
  EXPECT_EQ(largest, 8 * world_size());
}

TEST(Retyping, AMatrixWithNoPreallocationKeepsItsEntries) {
  for (const bool filled : {false, true}) {
    const auto run = [&](const char* from, const char* to) {
      OwnedMat mat;
      call(MatCreate(PETSC_COMM_WORLD, mat.out()));
      call(MatSetSizes(mat, 4, 4, PETSC_DETERMINE, PETSC_DETERMINE));
      call(MatSetType(mat, from));
      call(MatSetUp(mat));
      if (filled) set_diagonal_entries(mat);
      call(MatSetType(mat, to));
      set_diagonal_entries(mat);
      call(MatSetValue(mat, 0, 3, 1, ADD_VALUES));
      assemble(mat);
      EXPECT_EQ(is_ours(mat), std::string_view(to) == MATAIJCUDAMANAGED);
      return mat;
    };
    EXPECT_TRUE(agree(run(MATAIJ, MATAIJCUDAMANAGED), run(MATAIJ, MATAIJ)));
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, MATAIJ), run(MATAIJ, MATAIJ)));
  }
}

TEST(Retyping, CooGoesOnInEverySubtypeOfAij) {
  for (const std::string subtype : {"aij", "aijperm", "aijsell", "aijcrl"}) {
    const auto run = [&](const char* type, const std::string& later_type) {
      const PetscInt size = 3 * world_size();
      const PetscInt first = 3 * world_rank();
      Indices rows{first, first + 1, first + 2, first, (first + 3) % size};
      Indices columns{first, first + 1, first + 2, (first + 5) % size, first};
      const Values values{1, 2, 3, 4, 5};
      OwnedMat mat;
      call(MatCreate(PETSC_COMM_WORLD, mat.out()));
      call(MatSetSizes(mat, 3, 3, size, size));
      call(MatSetType(mat, type));
      call(MatSetPreallocationCOO(mat, 5, rows.data(), columns.data()));
      call(MatSetValuesCOO(mat, values.data(), INSERT_VALUES));
      call(MatConvert(mat, later_type.c_str(), MAT_INPLACE_MATRIX, mat.out()));
      call(MatSetValuesCOO(mat, values.data(), ADD_VALUES));
      const auto [x, y] = vecs_for(mat);
      call(MatMult(mat, x, y));
      return values_of(y);
    };
    const std::string full_name = (world_size() > 1 ? "mpi" : "seq") + subtype;
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, full_name), run(MATAIJ, MATAIJ))) << subtype;
  }
}

void expect_working_ghost(Vec vec) {
  EXPECT_NE(VecState::find(vec), nullptr);
  call(VecShift(vec, world_rank() + 1.0));
  call(VecGhostUpdateBegin(vec, INSERT_VALUES, SCATTER_FORWARD));
  call(VecGhostUpdateEnd(vec, INSERT_VALUES, SCATTER_FORWARD));
  Vec local = nullptr;
  call(VecGhostGetLocalForm(vec, &local));
  const PetscScalar own = world_rank() + 1.0;
  EXPECT_TRUE(agree(values_of(local), {own, own, own, 1}));
  call(VecGhostRestoreLocalForm(vec, &local));
}

TEST(Retyping, GhostsSurviveOptions) {
  const PetscInt ghost = 0;
  OwnedVec vec;
  call(VecCreateGhost(PETSC_COMM_WORLD, 3, PETSC_DECIDE, 1, &ghost, vec.out()));
  for (const char* type : {"cudamanaged", "cudamanaged", "standard"}) {
    const ScopedOptions options(concat("-vec_type ", type));
    call(VecSetFromOptions(vec));
  }
  expect_working_ghost(vec);
  EXPECT_PETSC_ERROR(VecSetType(vec, VECSHARED), PETSC_ERR_SUP, "ghosted");
}

TEST(Retyping, OurVecTakesGhostsLater) {
  const OwnedVec vec = ours(Values(3, 0));
  for (const PetscInt ghost : {1, 0}) call(VecMPISetGhost(vec, 1, &ghost));
  expect_working_ghost(vec);
}

TEST(Retyping, AVecStaysOnTheUsersArray) {
  Values array(3, 1);
  OwnedVec vec;
  call(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, 3, PETSC_DECIDE, array.data(), vec.out()));
  call(VecSetType(vec, VECCUDAMANAGED));
  call(VecScale(vec, 2));
  EXPECT_TRUE(agree(array, {2, 2, 2}));
}

TEST(Retyping, ALocalScatterIgnoresTheOptionsType) {
  const OwnedVec x = ours(Values(4, 1));
  const OwnedVec y = duplicate(x);
  OwnedIS own;
  OwnedSF scatter;
  call(ISCreateStride(PETSC_COMM_WORLD, 4, first_row(x), 1, own.out()));
  call(VecScatterCreate(x, own, y, own, scatter.out()));
  const ScopedOptions options("-sf_type neighbor");
  for (const ScatterMode mode : {SCATTER_FORWARD, SCATTER_FORWARD_LOCAL}) {
    call(VecScatterBegin(scatter, x, y, ADD_VALUES, mode));
    call(VecScatterEnd(scatter, x, y, ADD_VALUES, mode));
  }
  call(VecScatterBegin(scatter, y, x, ADD_VALUES, SCATTER_REVERSE_LOCAL));
  call(VecScatterEnd(scatter, y, x, ADD_VALUES, SCATTER_REVERSE_LOCAL));
  EXPECT_TRUE(all_equal(y, 2));
  EXPECT_TRUE(all_equal(x, 3));
}

OwnedMat grid_as(std::string_view type, const char* aij) {
  OwnedMat mat = grid(type == "ours" ? aij : MATAIJ);
  if (type == "transposed") {
    OwnedMat transposed;
    call(MatCreateTranspose(grid(aij), transposed.out()));
    return transposed;
  }
  if (type == MATSBAIJ) call(MatSetOption(mat, MAT_SYMMETRIC, PETSC_TRUE));
  if (type != "ours") call(MatConvert(mat, std::string(type).c_str(), MAT_INPLACE_MATRIX, mat.out()));
  return mat;
}

Values product_with_vec(Mat mat) {
  const auto [x, y] = vecs_for(mat);
  call(MatMult(mat, x, y));
  return values_of(y);
}

/// Null if PETSc has no such product.
std::optional<Values> product_of(MatProductType kind, Mat a, Mat b) {
  const ErrorCatcher quiet;
  OwnedMat result;
  call(MatProductCreate(a, b, kind == MATPRODUCT_ABC ? a : nullptr, result.out()));
  call(MatProductSetType(result, kind));
  if (MatProductSetFromOptions(result) != PETSC_SUCCESS || MatProductSymbolic(result) != PETSC_SUCCESS) return {};
  for (Mat changed : {a, b}) {
    call(MatProductNumeric(result));
    if (!has_type(changed, MATTRANSPOSEVIRTUAL)) call(MatScale(changed, 2));
  }
  call(MatProductNumeric(result));
  return product_with_vec(result);
}

const std::array partners{"ours", MATAIJ, MATDENSE, MATBAIJ, MATSBAIJ, "transposed"};

TEST(MixedTypes, EveryProductThatAijHasAgrees) {
  int compared = 0;
  for (const MatProductType kind :
       {MATPRODUCT_AB, MATPRODUCT_AtB, MATPRODUCT_ABt, MATPRODUCT_PtAP, MATPRODUCT_RARt, MATPRODUCT_ABC}) {
    for (const char* partner : partners) {
      for (const auto& [left, right] : {std::pair("ours", partner), std::pair(partner, "ours")}) {
        SCOPED_TRACE(concat(MatProductTypes[kind], " of ", left, " and ", right));
        const std::optional<Values> expected = product_of(kind, grid_as(left, MATAIJ), grid_as(right, MATAIJ));
        if (!expected) continue;
        const std::optional<Values> actual =
            product_of(kind, grid_as(left, MATAIJCUDAMANAGED), grid_as(right, MATAIJCUDAMANAGED));
        EXPECT_TRUE(agree(actual.value_or(Values()), *expected));
        ++compared;
      }
    }
  }
  EXPECT_GE(compared, 25);
}

TEST(MixedTypes, SumsAndCopiesAgree) {
  for (const char* partner : {MATAIJ, MATDENSE, MATBAIJ}) {
    for (const bool into_ours : {false, true}) {
      const auto run = [&](const char* aij) {
        const OwnedMat from = grid_as(into_ours ? partner : "ours", aij);
        const OwnedMat to = grid_as(into_ours ? "ours" : partner, aij);
        call(MatSetOption(to, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
        call(MatScale(from, 3));
        const bool petsc_can_copy = !has_type(from.get(), MATMPIDENSE);
        if (petsc_can_copy) call(MatCopy(from, to, DIFFERENT_NONZERO_PATTERN));
        call(MatScale(from, 5));
        call(MatAXPY(to, 2, from, UNKNOWN_NONZERO_PATTERN));
        return product_with_vec(to);
      };
      EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << partner << (into_ours ? " into ours" : " from ours");
    }
  }
}

TEST(MixedTypes, AFactoringPreconditionerTakesAnotherTypeLater) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  for (const std::string_view method : {"ilu", "icc", "lu", "cholesky"}) {
    for (const std::string_view partner : {MATAIJ, MATDENSE, MATBAIJ}) {
      if (partner == MATDENSE && method[0] == 'i') continue;
      const auto run = [&](const char* aij) {
        const Solver solver(grid(aij), concat("-pc_factor_mat_ordering_type natural -pc_type ", method));
        solver.solve();
        for (const std::string_view next : {partner, std::string_view("ours")}) {
          const OwnedMat mat = grid_as(next, aij);
          call(MatShift(mat, 1));
          call(KSPReset(solver.ksp));
          call(KSPSetOperators(solver.ksp, mat, mat));
          solver.solve();
          call(VecCopy(solver.x, solver.b));
        }
        return solver.outcome();
      };
      EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << method << " with " << partner;
    }
  }
}

TEST(MixedTypes, HypreIsMadeFromTheLatestValues) {
  if (!PetscDefined(HAVE_HYPRE)) GTEST_SKIP() << "Needs hypre";
  if (PetscDefined(HAVE_HYPRE_DEVICE)) GTEST_SKIP() << "A hypre for the GPU may allocate managed memory";
  OwnedMat converted;
  call(MatConvert(grid(MATAIJCUDAMANAGED), MATHYPRE, MAT_INITIAL_MATRIX, converted.out()));
  EXPECT_TRUE(agree(product_with_vec(converted), product_with_vec(grid(MATAIJ))));
}

}  // namespace
}  // namespace conformance
