// PETSc's own solvers and preconditioners, on our types.
#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

OwnedMat grid(const char* type) { return make_mat(type, uneven(600), uneven(600), stencil(24), Symmetry::symmetric); }

class AnySolver : public testing::TestWithParam<const char*> {};

TEST_P(AnySolver, AgreesWithAijAlsoOnNewValues) {
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    const Solver solver(mat, GetParam());
    solver.solve();
    const Outcome first = solver.outcome();
    call(MatShift(mat, 0.5));
    solver.solve();
    return std::array{first, solver.outcome()};
  };
  const auto expected = run(MATAIJ);
  const auto actual = run(MATAIJCUDAMANAGED);
  EXPECT_GT(expected[0].reason, 0);
  EXPECT_TRUE(agree(actual[0], expected[0]));
  EXPECT_TRUE(agree(actual[1], expected[1]));
}

const char* const configurations[] = {
    "",
    "-ksp_type cg -pc_type jacobi",
    "-ksp_type bcgs -pc_type jacobi -pc_jacobi_type rowl1",
    "-ksp_type bicg -pc_type jacobi -pc_jacobi_type rowmax",
    "-ksp_type pipecg -pc_type pbjacobi",
    "-ksp_type fgmres -pc_type sor",
    "-ksp_type minres -pc_type bjacobi -sub_pc_type icc",
    "-ksp_type bicg -pc_type bjacobi -sub_pc_factor_mat_ordering_type rcm",
    "-pc_type bjacobi -pc_bjacobi_local_blocks 2 -sub_pc_factor_levels 2",
    "-ksp_type cg -pc_type bjacobi -sub_pc_type icc -sub_pc_factor_levels 1 -sub_pc_factor_mat_ordering_type rcm",
    "-pc_type bjacobi -sub_pc_type cholesky",
    "-pc_type asm -sub_pc_type lu",
    "-pc_type asm -pc_asm_local_blocks 2",
    "-ksp_type preonly -pc_type redundant",
    "-pc_type fieldsplit -pc_fieldsplit_block_size 2",
    "-pc_type fieldsplit -pc_fieldsplit_block_size 2 -pc_fieldsplit_type schur -pc_fieldsplit_schur_precondition selfp",
    "-ksp_type chebyshev -pc_type jacobi -ksp_chebyshev_esteig 0.9,0,0,1.1 -ksp_chebyshev_esteig_steps 40",
    "-ksp_type cg -pc_type gamg",
    "-ksp_type cg -pc_type gamg -pc_gamg_reuse_interpolation false -pc_gamg_aggressive_square_graph false",
#if !PetscDefined(USE_DEBUG)  // A debug PETSc can create it only once.
    "-pc_type gamg -pc_gamg_type classical",
#endif
};
INSTANTIATE_TEST_SUITE_P(Options, AnySolver, testing::ValuesIn(configurations));

class WarmSolve : public testing::TestWithParam<const char*> {};

TEST_P(WarmSolve, StaysOnTheDevice) {
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const Solver solver(mat, GetParam());
  solver.solve();
  solver.solve();
  const Activity activity;
  solver.solve();
  EXPECT_TRUE(activity.stayed_on_device());
  if (!device().sync_device) EXPECT_EQ(activity.device_waits(), 0U);
}

const char* const on_device[] = {
    "-ksp_type cg -pc_type jacobi",
    "-ksp_type bcgs -pc_type jacobi",
    "-ksp_type gmres -pc_type jacobi",
    "-ksp_type fusedcg -pc_type jacobi",
    "-ksp_type fusedbcgs -pc_type bjacobi",
    "-ksp_type cg -pc_type bjacobi -sub_pc_type icc -sub_pc_factor_levels 2",
    "-ksp_type bicg -pc_type asm -sub_pc_factor_mat_ordering_type rcm",
    "-pc_type fieldsplit -pc_fieldsplit_block_size 2",
    "-ksp_type chebyshev -pc_type jacobi -ksp_chebyshev_eigenvalues 0.02,2",
    "-ksp_type cg -pc_type gamg",
    "-ksp_type fusedcg -pc_type gamg -mg_levels_ksp_type fusedchebyshev",
};
INSTANTIATE_TEST_SUITE_P(Options, WarmSolve, testing::ValuesIn(on_device));

}  // namespace
}  // namespace conformance
