// The paths that PETSc chooses by the exact name of a type.
#include <petscts.h>

#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

OwnedMat grid(const char* type, PetscInt size = 36) {
  OwnedMat mat = make_mat(type, size, size, stencil(6), Symmetry::symmetric);
  call(MatScale(mat, 2));
  return mat;
}

void expect_same_solve(const std::string& options) {
  const auto run = [&](const char* type) {
    const OwnedMat mat = grid(type);
    const Solver solver(mat, options);
    solver.solve();
    return solver.outcome();
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << options;
}

TEST(ParentNames, UsersStillSeeOurNames) {
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  PetscBool same = PETSC_TRUE;
  call(PetscObjectTypeCompareAny(object(mat.get()), &same, MATSEQAIJ, MATMPIAIJ, ""));
  EXPECT_FALSE(same || has_type(mat.get(), MATSEQAIJ) || has_type(mat.get(), MATMPIAIJ));
  const char* const parent = world_size() > 1 ? MATMPIAIJ : MATSEQAIJ;
  OwnedMat plain;
  call(MatConvert(mat, parent, MAT_INITIAL_MATRIX, plain.out()));
  EXPECT_TRUE(has_type(plain.get(), parent));
}

TEST(ParentNames, IluKeepsItsKindOfShift) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    call(MatSetValue(mat, 0, 0, 0, INSERT_VALUES));
    assemble(mat);
    const Solver solver(mat,
                        "-ksp_type preonly -pc_type ilu -pc_factor_shift_type nonzero -pc_factor_shift_amount 0.1");
    solver.solve();
    return values_of(solver.x);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(ParentNames, PreconditionersThatWantAijTakeOurs) {
  if (PetscDefined(USE_COMPLEX) || PetscDefined(USE_REAL_SINGLE)) GTEST_SKIP() << "These need doubles";
  if (world_size() == 1) expect_same_solve("-ksp_type preonly -pc_type cp");
  if (world_size() == 2) expect_same_solve("-pc_type tfs");
  expect_same_solve("-pc_type gamg -pc_gamg_type classical -pc_gamg_coarse_eq_limit 8");
}

TEST(ParentNames, ImplicitRungeKuttaAgrees) {
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    call(MatScale(mat, -1));
    const auto [solution, unused] = vecs_for(mat);
    const ScopedOptions options("-ts_type irk -ts_irk_nstages 2 -pc_type none -ksp_rtol 1e-12 -ts_max_steps 2");
    Owned<TS, TSDestroy> stepper;
    call(TSCreate(PETSC_COMM_WORLD, stepper.out()));
    call(TSSetRHSFunction(stepper, nullptr, TSComputeRHSFunctionLinear, nullptr));
    call(TSSetRHSJacobian(stepper, mat, mat, TSComputeRHSJacobianConstant, nullptr));
    call(TSSetTimeStep(stepper, 0.01));
    call(TSSetExactFinalTime(stepper, TS_EXACTFINALTIME_STEPOVER));
    call(TSSetFromOptions(stepper));
    call(TSSolve(stepper, solution));
    return values_of(solution);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ), 100));
}

TEST(ParentNames, AKroneckerProductFollowsOurValues) {
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    OwnedMat product;
    call(MatCreateKAIJ(mat, 2, 2, Values{1, 2, 3, 4}.data(), Values{5, 6, 7, 8}.data(), product.out()));
    const auto [x, y] = vecs_for(product);
    call(MatMult(product, x, y));
    call(MatScale(mat, 3));
    call(MatMultAdd(product, x, y, y));
    return values_of(y);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(ParentNames, MumpsSolvesForOurSparseRows) {
  if (!PetscDefined(HAVE_MUMPS) || world_size() > 1) GTEST_SKIP() << "Needs MUMPS and one rank";
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    OwnedMat factor;
    OwnedMat solutions;
    call(MatGetFactor(mat, MATSOLVERMUMPS, MAT_FACTOR_LU, factor.out()));
    call(MatLUFactorSymbolic(factor, mat, nullptr, nullptr, nullptr));
    call(MatLUFactorNumeric(factor, mat, nullptr));
    call(MatCreateSeqDense(PETSC_COMM_SELF, 36, 36, nullptr, solutions.out()));
    call(MatScale(mat, 3));
    call(MatMatTransposeSolve(factor, mat, solutions));
    PetscScalar trace = 0;
    call(MatGetTrace(solutions, &trace));
    return Values{trace};
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), {3 * 36}, 100));
}

Values as_values(IS set) {
  const IndexList indices(set);
  return {indices.data(), indices.data() + indices.size()};
}

TEST(ParentNames, OrderingsAgree) {
  const auto run = [](const char* type) {
    OwnedIS rows;
    OwnedIS columns;
    call(MatGetOrdering(grid(type), MATORDERINGRCM, rows.out(), columns.out()));
    return as_values(rows);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(ParentNames, ColouringsAgree) {
  for (const char* method : {MATCOLORINGJP, MATCOLORINGGREEDY}) {
    const auto run = [&](const char* type) {
      const OwnedMat mat = grid(type);
      Owned<MatColoring, MatColoringDestroy> colouring;
      Owned<ISColoring, ISColoringDestroy> colours;
      call(MatColoringCreate(mat, colouring.out()));
      call(MatColoringSetType(colouring, method));
      call(MatColoringSetDistance(colouring, 1));
      call(MatColoringSetWeightType(colouring, MAT_COLORING_WEIGHT_LEXICAL));
      call(MatColoringApply(colouring, colours.out()));
      const ISColoringValue* each = nullptr;
      PetscInt count = 0;
      call(ISColoringGetColors(colours, &count, nullptr, &each));
      return Values(each, each + count);
    };
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << method;
  }
}

TEST(ParentNames, NestsAndCompositesOfOursAgree) {
  const auto run = [](const char* type) {
    const OwnedMat first = grid(type);
    const OwnedMat second = grid(type);
    std::array<Mat, 4> blocks{first, second, nullptr, first};
    OwnedMat nest;
    OwnedMat flat;
    OwnedMat sum;
    call(MatCreateNest(PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, blocks.data(), nest.out()));
    call(MatConvert(nest, MATAIJ, MAT_INITIAL_MATRIX, flat.out()));
    call(MatCreateComposite(PETSC_COMM_WORLD, 2, blocks.data(), sum.out()));
    const auto [x, y] = vecs_for(first);
    call(MatMult(sum, x, y));
    Values all = entries_of(flat);
    for (const PetscScalar value : values_of(y)) all.push_back(value);
    return all;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(ParentNames, ADenseMatrixWithOurVecsHasColumns) {
  OwnedMat dense;
  call(MatCreateDense(PETSC_COMM_WORLD, 3, PETSC_DECIDE, PETSC_DETERMINE, 2, nullptr, dense.out()));
  call(MatSetVecType(dense, VECCUDAMANAGED));
  Vec column = nullptr;
  call(MatDenseGetColumnVecWrite(dense, 1, &column));
  call(VecCopy(ours(Values(3, 2)), column));
  call(MatDenseRestoreColumnVecWrite(dense, 1, &column));
  PetscReal norm = 0;
  call(MatNorm(dense, NORM_1, &norm));
  EXPECT_EQ(norm, 6 * world_size());
}

TEST(ParentNames, AKroneckerProductOfOursAgrees) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  const auto run = [](const char* type) {
    OwnedMat product;
    call(MatSeqAIJKron(grid(type, 8), grid(type, 7), MAT_INITIAL_MATRIX, product.out()));
    return product;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(ParentNames, ASequentialVecIsItsOwnLocalForm) {
  OwnedVec vec;
  call(VecCreateCUDAManaged(PETSC_COMM_SELF, 3, 3, vec.out()));
  Vec local = nullptr;
  call(VecGhostGetLocalForm(vec, &local));
  EXPECT_EQ(local, vec.get());
  call(VecGhostRestoreLocalForm(vec, &local));
}

}  // namespace
}  // namespace conformance
