// Our factors and fused solvers beside PETSc's, in the corners of their interfaces.
#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;
using testing::Not;

OwnedMat grid(const char* type, PetscInt size = 36) {
  return make_mat(type, uneven(size), uneven(size), stencil(6), Symmetry::symmetric);
}

std::string view_of(KSP ksp) {
  const ScratchFile file;
  call(KSPView(ksp, file.open_text()));
  return file.contents();
}

TEST(Factors, GiveTheirPivotsAndInertia) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  for (const std::string method : {"ilu", "lu", "icc", "ilu -pc_factor_levels 2 -pc_factor_mat_ordering_type rcm"}) {
    const auto run = [&](const char* type) {
      const Solver solver(grid(type), "-pc_type " + method);
      solver.solve();
      PC preconditioner = nullptr;
      Mat factor = nullptr;
      call(KSPGetPC(solver.ksp, &preconditioner));
      call(PCFactorGetMatrix(preconditioner, &factor));
      call(MatGetDiagonal(factor, solver.x));
      Values found = values_of(solver.x);
      std::array<PetscInt, 3> inertia{};
      if (method == "icc") call(MatGetInertia(factor, &inertia[0], &inertia[1], &inertia[2]));
      found.insert(found.end(), inertia.begin(), inertia.end());
      return found;
    };
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << method;
  }
}

TEST(FusedCg, TakesItsOwnPathAgainAfterSingularValues) {
  const Solver solver(grid(MATAIJCUDAMANAGED), "-ksp_type fusedcg -pc_type jacobi");
  for (const PetscBool wanted : {PETSC_TRUE, PETSC_FALSE}) {
    call(KSPSetComputeSingularValues(solver.ksp, wanted));
    solver.solve();
    EXPECT_EQ(view_of(solver.ksp).find("PETSc's own solver") != std::string::npos, wanted);
  }
  call(KSPCGUseSingleReduction(solver.ksp, PETSC_TRUE));
  call(KSPReset(solver.ksp));
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  call(KSPSetOperators(solver.ksp, mat, mat));
  solver.solve();
  EXPECT_THAT(view_of(solver.ksp), HasSubstr("a variant of CG"));
}

TEST(FusedChebyshev, CanBeLeftWithItsSettings) {
  const auto run = [](const char* type, const char* method) {
    const Solver solver(grid(type), concat("-pc_type jacobi -ksp_norm_type none -ksp_max_it 3 -ksp_type ", method,
                                           " -ksp_chebyshev_eigenvalues 0.2,2"));
    solver.solve();
    call(KSPSetType(solver.ksp, KSPCHEBYSHEV));
    solver.solve();
    EXPECT_THAT(view_of(solver.ksp), Not(HasSubstr("fused:")));
    return solver.outcome();
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, KSPFUSEDCHEBYSHEV), run(MATAIJ, KSPCHEBYSHEV)));
}

/// Each monitor call's number, norm and the norm of the solution that it can build.
void watch_solution(KSP ksp, PetscInt iteration, PetscReal norm, void* log) {
  PCSide side = PC_LEFT;
  call(KSPGetPCSide(ksp, &side));
  Vec solution = nullptr;
  // PETSc's BiCGStab can build none with the preconditioner on the right.
  const bool builds = side == PC_LEFT || !(has_type(ksp, KSPBCGS) || has_type(ksp, KSPFUSEDBCGS));
  if (builds) call(KSPBuildSolution(ksp, nullptr, &solution));
  Values& seen = *static_cast<Values*>(log);
  seen.insert(seen.end(), {static_cast<PetscReal>(iteration), norm, builds ? norm_of(solution) : 0});
}

class FusedEdges : public testing::TestWithParam<const char*> {};

TEST_P(FusedEdges, MonitorsSeeWhatPetscsDo) {
  for (const char* options : {"-ksp_rtol 1e-2", "-ksp_max_it 3", "-ksp_max_it 4 -ksp_gmres_restart 2", "-ksp_max_it 1",
                              "-ksp_rtol 1e-2 -ksp_initial_guess_nonzero", "-ksp_rtol 0.9 -ksp_min_it 3",
                              "-ksp_rtol 1e-2 -ksp_norm_type unpreconditioned", "-ksp_atol 1e9"}) {
    const auto run = [&](const char* type, const char* prefix) {
      const Solver solver(grid(type), concat("-pc_type jacobi -ksp_type ", prefix, GetParam(), " ", options));
      Values seen;
      call(KSPMonitorSet(solver.ksp, entry<watch_solution>, &seen, nullptr));
      solver.solve();
      seen.push_back(static_cast<PetscReal>(solver.outcome().reason));
      seen.push_back(norm_of(solver.x));
      return seen;
    };
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, "fused"), run(MATAIJ, ""), 100)) << options;
  }
}

/// Every operation on this system is exact, so no rounding can part the two solvers.
TEST_P(FusedEdges, ExactSolvesEndAsPetscsDo) {
  for (const char* preconditioner : {"jacobi", "bjacobi", "none"}) {
    for (const char* options :
         {"", "-ksp_min_it 2", "-ksp_min_it 2 -ksp_norm_type unpreconditioned", "-ksp_norm_type none -ksp_max_it 3"}) {
      for (const PetscReal source : {1, 0}) {
        const auto run = [&](const char* type, const char* prefix) {
          const PetscInt size = world_size() == 1 ? 4 : world_size() == 2 ? 2 : world_rank() == 1 ? 0 : 2;
          const OwnedMat mat = make_mat(type, size, size, scattered(0));
          call(MatZeroEntries(mat));
          call(MatShift(mat, 2));
          const Solver solver(mat,
                              concat("-pc_type ", preconditioner, " -ksp_type ", prefix, GetParam(), " ", options));
          call(VecSet(solver.b, source));
          solver.solve();
          return solver.outcome();
        };
        EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, "fused"), run(MATAIJ, "")))
            << preconditioner << " " << options << ", with b = " << source;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Fused, FusedEdges, testing::Values("cg", "bcgs", "gmres"));

TEST(FusedBcgs, ASolveThatIsExactBeforeItMayStopHasConverged) {
  for (PetscInt size = 2; size < 12; ++size) {
    const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, size, size, stencil(1));
    const Solver solver(mat, "-ksp_type fusedbcgs -pc_type redundant -ksp_min_it 3");
    solver.solve();
    EXPECT_GT(solver.outcome().reason, 0) << size;
  }
}

TEST(FusedEdges, ABlockThatFailsOnOneRankStopsAll) {
  for (const std::string type : {KSPCG, KSPBCGS, KSPGMRES}) {
    const auto run = [](const char* mat_type, const std::string& ksp_type) {
      const OwnedMat mat = make_mat(mat_type, 4, 4, scattered(0));
      if (world_rank() == 0) call(MatSetValue(mat, 0, 0, 0, INSERT_VALUES));
      assemble(mat);
      const Solver solver(mat, "-pc_type bjacobi -sub_pc_type lu -ksp_type " + ksp_type);
      solver.solve();
      PetscMPIInt tag = 0;
      PetscMPIInt least = 0;
      call(PetscObjectGetNewTag(object(mat.get()), &tag));
      call_mpi(MPI_Allreduce(&tag, &least, 1, MPI_INT, MPI_MIN, PETSC_COMM_WORLD));
      EXPECT_EQ(tag, least) << "The ranks took different ways";
      return solver.outcome().reason;
    };
    EXPECT_EQ(run(MATAIJCUDAMANAGED, "fused" + type), run(MATAIJ, type)) << type;
  }
}

}  // namespace
}  // namespace conformance
