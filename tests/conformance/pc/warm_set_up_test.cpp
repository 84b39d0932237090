// With no tuning option, a preconditioner's set-up for new values and its application stay on the device.
#include <petscdmda.h>

#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

constexpr PetscInt width = 24;
constexpr int warming_steps = 3;

/// New values that are no multiple of the old ones, and a solve.
void step(Mat mat, const Solver& solver, bool transposed = false) {
  call(MatShift(mat, 0.25));
  solver.solve(transposed);
}

/// Steps a matrix of each type, and compares the last steps.
void expect_warm(const std::function<std::pair<OwnedMat, Solver>(bool ours)>& make, bool transposed = false) {
  const auto [reference_mat, reference] = make(false);
  for (int k = 0; k <= warming_steps; ++k) step(reference_mat, reference, transposed);
  const auto [mat, solver] = make(true);
  for (int k = 0; k < warming_steps; ++k) step(mat, solver, transposed);
  const Activity activity;
  step(mat, solver, transposed);
  EXPECT_TRUE(activity.stayed_on_device());
  EXPECT_GT(reference.outcome().reason, 0);
  EXPECT_TRUE(agree(solver.outcome(), reference.outcome()));
}

OwnedMat grid(bool ours, Symmetry symmetry) {
  const PetscInt rows = 2 * uneven(width * width / 2);
  return make_mat(ours ? MATAIJCUDAMANAGED : MATAIJ, rows, rows, stencil(width), symmetry);
}

auto on_grid(const std::string& options, Symmetry symmetry = Symmetry::none) {
  return [=](bool ours) {
    OwnedMat mat = grid(ours, symmetry);
    Solver solver(mat, options);
    return std::pair(std::move(mat), std::move(solver));
  };
}

class WarmSetUp : public testing::TestWithParam<const char*> {};

TEST_P(WarmSetUp, StaysOnTheDevice) { expect_warm(on_grid(GetParam())); }

INSTANTIATE_TEST_SUITE_P(
    Preconditioners, WarmSetUp,
    testing::Values(
        "-pc_type jacobi", "-pc_type jacobi -pc_jacobi_type rowl1", "-pc_type jacobi -pc_jacobi_type rowsum",
        "-pc_type ksp -ksp_type fgmres -ksp_ksp_max_it 2 -ksp_ksp_type richardson -ksp_pc_type jacobi", "-pc_type asm",
        "-pc_type bjacobi", "-ksp_type fusedbcgs -pc_type sor", "-pc_type sor -pc_sor_its 2",
        "-pc_type asm -pc_asm_overlap 2 -sub_pc_type jacobi",
        "-ksp_type chebyshev -pc_type jacobi -ksp_chebyshev_esteig 0,0.1,0,1.1",
        "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -fieldsplit_pc_type jacobi",
        "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_0_fields 0 -pc_fieldsplit_1_fields 1"
        " -pc_fieldsplit_type symmetric_multiplicative",
        "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type schur"
        " -pc_fieldsplit_schur_precondition selfp -fieldsplit_ksp_type preonly",
        "-ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type schur"
        " -pc_fieldsplit_schur_precondition selfp -fieldsplit_1_mat_schur_complement_ainv_type lump"
        " -fieldsplit_ksp_type preonly -fieldsplit_pc_type jacobi"));

TEST(WarmSetUps, MultigridEstimatesItsEigenvaluesOnTheDevice) {
  expect_warm(on_grid("-ksp_type cg -pc_type gamg -pc_gamg_aggressive_square_graph false", Symmetry::symmetric));
}

TEST(WarmSetUps, BlockJacobiStandsOnSlices) {
  const auto make = [](const char* blocks) {
    return [=](bool ours) {
      OwnedMat mat = make_mat(ours ? MATAIJCUDAMANAGED : MATAIJ, 100, 100, stencil(10));
      Solver solver(mat, concat("-pc_type bjacobi -pc_bjacobi_local_blocks ", blocks));
      return std::pair(std::move(mat), std::move(solver));
    };
  };
  for (const char* blocks : {"1", "3"}) {
    for (const bool transposed : {false, true}) expect_warm(make(blocks), transposed);
  }
}

TEST(WarmSetUps, GalerkinMultigridOnAGrid) {
  for (const PetscInt unknowns : {1, 2}) {
    expect_warm([&](bool ours) {
      Owned<DM, DMDestroy> dm;
      call(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, 24, 25,
                        PETSC_DECIDE, PETSC_DECIDE, unknowns, 1, nullptr, nullptr, dm.out()));
      call(DMSetVecType(dm, ours ? VECCUDAMANAGED : VECSTANDARD));
      call(DMSetMatType(dm, ours ? MATAIJCUDAMANAGED : MATAIJ));
      call(DMSetUp(dm));
      OwnedMat mat;
      call(DMCreateMatrix(dm, mat.out()));
      call(MatSetRandom(mat, nullptr));
      call(MatShift(mat, 10.0 * unknowns));
      Solver solver(
          mat, "-pc_type mg -pc_mg_levels 3 -pc_mg_galerkin -mg_levels_pc_type jacobi -mg_coarse_pc_type bjacobi", dm);
      return std::pair(std::move(mat), std::move(solver));
    });
  }
}

TEST(WarmSetUps, NestsWithEitherKindOfVec) {
  for (const char* vec_type : {VECSTANDARD, VECNEST}) {
    SCOPED_TRACE(vec_type);
    expect_warm([&](bool ours) {
      const std::array<OwnedMat, 3> owned{grid(ours, Symmetry::none), grid(ours, Symmetry::none),
                                          grid(ours, Symmetry::symmetric)};
      call(MatScale(owned[1], 0.1));
      std::array<Mat, 4> blocks{owned[0], owned[1], nullptr, owned[2]};
      OwnedMat nest;
      call(MatCreateNest(PETSC_COMM_WORLD, 2, nullptr, 2, nullptr, blocks.data(), nest.out()));
      call(MatNestSetVecType(nest, vec_type));
      Solver solver(nest, "-pc_type fieldsplit");
      return std::pair(std::move(nest), std::move(solver));
    });
  }
}

/// The result of Jacobi on a matrix with a zero, a negative and an infinite diagonal entry, after new values too.
Values jacobi_at_the_edges(const char* type, const std::string& options) {
  const OwnedMat mat = make_mat(type, 6, 6, stencil(3));
  const Solver solver(mat, "-ksp_type preonly -pc_type jacobi " + options);
  Values results;
  for (const PetscReal special : {0.0, -2.0, std::numeric_limits<double>::infinity()}) {
    call(MatSetValue(mat, first_row(solver.x) + 1, first_row(solver.x) + 1, special, INSERT_VALUES));
    assemble(mat);
    if (PetscDefined(USE_COMPLEX) && std::isinf(special)) break;
    solver.solve();
    for (const PetscScalar value : values_of(solver.x)) results.push_back(value);
  }
  return results;
}

TEST(Jacobi, TreatsZerosAsPETScDoes) {
  for (const char* options : {"", "-pc_jacobi_abs", "-pc_jacobi_fixdiagonal false", "-pc_jacobi_type rowl1",
                              "-pc_jacobi_type rowl1 -pc_jacobi_rowl1_scale 0.5", "-pc_jacobi_type rowmax"}) {
    EXPECT_TRUE(agree(jacobi_at_the_edges(MATAIJCUDAMANAGED, options), jacobi_at_the_edges(MATAIJ, options)))
        << options;
  }
}

TEST(Chebyshev, EstimatesFromPETScsOwnNoise) {
  for (const char* noisy : {"true", "false"}) {
    const auto history = [&](bool ours) {
      const OwnedMat mat = grid(ours, Symmetry::symmetric);
      const Solver solver(mat, concat("-ksp_type chebyshev -pc_type jacobi -ksp_max_it 5 -ksp_chebyshev_esteig_steps 2",
                                      " -ksp_chebyshev_esteig_noisy ", noisy));
      solver.solve();
      return solver.outcome().history;
    };
    EXPECT_TRUE(agree(history(true), history(false), 10)) << noisy;
  }
}

}  // namespace

}  // namespace conformance
