// The choice of memory, and arrays that kernels would reach across the bus.
#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"
#include "exec/memory_types.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;

constexpr PetscInt size = 400;

bool is_mirrored() { return device().settings.mirror.has_value(); }

OwnedMat grid(const char* type) { return make_mat(type, size, size, stencil(20), Symmetry::symmetric); }

TEST(MemoryChoice, FollowsThePlatform) {
  std::array<char, 16> profile{};
  call(PetscOptionsGetString(nullptr, nullptr, "-sim_profile", profile.data(), profile.size(), nullptr));
  if (!sim() || !CUDAMANAGED_MANAGED_MEMORY || context().options.memory != MemoryRequest::automatic)
    GTEST_SKIP() << "Needs the simulator and the default memory";
  const std::map<std::string, std::pair<const char*, const char*>> expected{
      {"linux", {"managed", "migrates"}},
      {"wsl2", {"managed", "moves to the GPU"}},
      {"wsl2-host", {"mirrored", "stays on the host"}},
      {"no-managed", {"mirrored", "no managed memory"}}};
  const char* kind = nullptr;
  const char* reason = nullptr;
  call(PetscCUDAManagedGetMemory(&kind, &reason));
  EXPECT_STREQ(kind, expected.at(profile.data()).first);
  EXPECT_THAT(reason, HasSubstr(expected.at(profile.data()).second));
}

/// Each case runs for every kind of array that kernels reach across the bus here.
class AcrossTheBus : public testing::Test {
 protected:
  void SetUp() override {
    if (!device().platform.discrete || !device().settings.shadows_lent_arrays)
      GTEST_SKIP() << "Needs a discrete GPU, and memory that was not forced to have one address";
    for (const Place& place : shared_places()) {
      if (place == MemoryKind::pinned || device().settings.managed_stays_on_host) places.push_back(place);
    }
  }

  /// How many times over the array has crossed since the last call: to the device, and to the host.
  using Trips = std::pair<double, double>;
  static Trips trips(const UserArray& array, std::size_t entries, Trips& so_far) {
    sim()->wait_for_device();
    const simulator::Crossings now = sim()->crossings(array.data());
    const auto bytes = static_cast<double>(entries * sizeof(Scalar));
    const Trips before = std::exchange(so_far, {static_cast<double>(now.to_device), static_cast<double>(now.to_host)});
    return {(so_far.first - before.first) / bytes, (so_far.second - before.second) / bytes};
  }

  std::vector<Place> places;
};

TEST_F(AcrossTheBus, ASolveMovesEachLentArrayOnce) {
  for (const std::string options :
       {"-ksp_type bcgs -pc_type jacobi", "-ksp_type fusedbcgs -pc_type jacobi", "-ksp_type gmres -ksp_gmres_restart 3",
        "-ksp_type cg -pc_type gamg -ksp_initial_guess_nonzero"}) {
    std::string plain_options = options;
    if (const auto place = options.find("fused"); place != std::string::npos) plain_options.erase(place, 5);
    const Solver reference(grid(MATAIJ), plain_options);
    const Values guess = values_of(reference.x);
    reference.solve();
    for (const Place& place : places) {
      SCOPED_TRACE(options + " on " + name_of(place));
      const Solver solver(grid(MATAIJCUDAMANAGED), options);
      const UserArray b(place, values_of(reference.b));
      const UserArray x(place, guess);
      call(VecPlaceArray(solver.b, b.data()));
      call(VecPlaceArray(solver.x, x.data()));
      const Counters::Count in_place = counters().in_place.total();
      solver.solve();
      EXPECT_EQ(counters().in_place.total(), in_place);
      EXPECT_TRUE(agree(x.read(), values_of(reference.x), 1e5));
      Trips of_b;
      Trips of_x;
      if (sim()) EXPECT_EQ(trips(b, size, of_b), Trips(1, 0));
      if (sim()) EXPECT_EQ(trips(x, size, of_x), Trips(options.find("nonzero") != std::string::npos ? 1 : 0, 1));
      for (Vec vec : {solver.b.get(), solver.x.get()}) call(VecResetArray(vec));
    }
  }
}

TEST_F(AcrossTheBus, ASolveMovesLentValuesOnceAndSeesEachChange) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  for (const Place& place : places) {
    Indices counting(size + 1);
    std::iota(counting.begin(), counting.end(), 0);
    Values diagonal(counting.begin() + 1, counting.end());
    const UserArray values(place, diagonal);
    OwnedMat mat;
    call(MatCreateSeqAIJCUDAManagedWithArrays(PETSC_COMM_SELF, size, size, counting.data(), counting.data(),
                                              values.data(), mat.out()));
    const Solver solver(mat, "-ksp_type fusedcg -pc_type none");
    Trips so_far;
    for (int round = 0; round < 2; ++round) {
      for (PetscScalar& value : diagonal) value = value + PetscScalar(size);
      values.write(diagonal);
      call(MatCUDAManagedMarkModified(mat));
      assign(solver.b, diagonal);
      solver.solve();
      EXPECT_TRUE(agree(values_of(solver.x), Values(size, 1), 1e5));
      if (sim()) EXPECT_EQ(trips(values, size, so_far), Trips(1, 0));
    }
  }
}

TEST_F(AcrossTheBus, AUsersMonitorFindsTheSolutionInTheirArray) {
  for (const Place& place : places) {
    const Solver solver(grid(MATAIJCUDAMANAGED), "-ksp_type cg -pc_type jacobi");
    UserArray x(place, Values(size, 0));
    call(VecPlaceArray(solver.x, x.data()));
    const auto monitor = [](KSP ksp, PetscInt, PetscReal, void* array) {
      const Values seen = static_cast<const UserArray*>(array)->read();
      Vec solution = nullptr;
      call(KSPGetSolution(ksp, &solution));
      EXPECT_TRUE(agree(seen, values_of(solution)));
      return PETSC_SUCCESS;
    };
    call(KSPMonitorSet(solver.ksp, monitor, &x, nullptr));
    solver.solve();
    EXPECT_GT(solver.outcome().iterations, 2);
    call(VecResetArray(solver.x));
  }
}

TEST_F(AcrossTheBus, TwoVecsOnOneArrayStayInStep) {
  for (const Place& place : places) {
    const UserArray x(place, Values(size, 0));
    const OwnedVec alias = x.lend();
    const Solver solver(grid(MATAIJCUDAMANAGED), "-ksp_type richardson -ksp_max_it 2 -pc_type shell");
    call(VecPlaceArray(solver.x, x.data()));
    PC shell = nullptr;
    call(KSPGetPC(solver.ksp, &shell));
    call(PCShellSetContext(shell, alias.get()));
    call(PCShellSetApply(shell, [](PC self, Vec, Vec out) {  // x = 2 x + 1
      Vec solution = nullptr;
      call(PCShellGetContext(self, &solution));
      call(VecCopy(solution, out));
      return VecShift(out, 1);
    }));
    solver.solve();
    EXPECT_TRUE(agree(x.read(), Values(size, 3)));
    call(VecResetArray(solver.x));
  }
}

TEST_F(AcrossTheBus, ASolveThatFailsLeavesTheArraysInPlace) {
  for (const Place& place : places) {
    const Solver solver(grid(MATAIJCUDAMANAGED), "-ksp_type richardson -pc_type shell");
    PC shell = nullptr;
    call(KSPGetPC(solver.ksp, &shell));
    call(PCShellSetContext(shell, solver.ksp.get()));
    call(PCShellSetApply(shell, [](PC self, Vec, Vec out) {
      KSP owner = nullptr;
      PetscInt iterations = 0;
      call(PCShellGetContext(self, &owner));
      call(KSPGetIterationNumber(owner, &iterations));
      return iterations > 0 ? PETSC_ERR_USER : VecSet(out, 5);
    }));
    const UserArray x(place, Values(size, 0));
    call(VecPlaceArray(solver.x, x.data()));
    EXPECT_PETSC_ERROR(KSPSolve(solver.ksp, solver.b, solver.x), PETSC_ERR_USER, "");
    EXPECT_TRUE(agree(x.read(), Values(size, 5)));
    call(VecSet(solver.x, 2));
    EXPECT_TRUE(agree(x.read(), Values(size, 2)));
    call(VecResetArray(solver.x));
  }
}

TEST(Mirrors, OnePointerServesHostCodeAndKernelsForGood) {
  if (!is_mirrored()) GTEST_SKIP() << "Needs mirrored memory";
  const Solver reference(grid(MATAIJ), "-ksp_type cg -pc_type jacobi");
  const Solver solver(grid(MATAIJCUDAMANAGED), "-ksp_type cg -pc_type jacobi");
  call(VecSet(solver.x, 1));
  PetscScalar* array = nullptr;
  call(VecCUDAManagedGetArray(solver.x, &array));
  array[0] += 1;
  user_kernel(default_stream, array + 1, array + 1, size - 1, 1);
  call(VecCUDAManagedRestoreArray(solver.x, nullptr));
  EXPECT_TRUE(all_equal(solver.x, 2));

  const Counters::Count in_place = counters().in_place.total();
  solver.solve();
  reference.solve();
  EXPECT_EQ(counters().in_place.total(), in_place);
  EXPECT_TRUE(agree(Values(array, array + size), values_of(reference.x), 1e5));
}

TEST(Mirrors, WorkVectorsThatACallbackSeesStayOnTheDevice) {
  if (!is_mirrored()) GTEST_SKIP() << "Needs mirrored memory";
  const Solver reference(grid(MATAIJ), "-ksp_type gmres -pc_type none");
  const Solver solver(grid(MATAIJCUDAMANAGED), "-ksp_type gmres -pc_type shell");
  PC shell = nullptr;
  call(KSPGetPC(solver.ksp, &shell));
  call(PCShellSetApply(shell, [](PC, Vec in, Vec out) {
    const PetscScalar* from = nullptr;
    PetscScalar* to = nullptr;
    call(VecCUDAManagedGetArrayRead(in, &from));
    call(VecCUDAManagedGetArrayWrite(out, &to));
    user_kernel(default_stream, to, from, size, 0);
    call(VecCUDAManagedRestoreArrayWrite(out, &to));
    return VecCUDAManagedRestoreArrayRead(in, &from);
  }));
  const Counters::Count in_place = counters().in_place.total();
  solver.solve();
  reference.solve();
  EXPECT_EQ(counters().in_place.total(), in_place);
  EXPECT_TRUE(agree(solver.outcome(), reference.outcome()));
}

TEST(Mirrors, AWriteThroughAKeptPointerFollowsTheDevices) {
  if (!is_mirrored() || world_size() > 1) GTEST_SKIP() << "Needs mirrored memory and one rank";
  const OwnedVec vec = ours(Values(4, 1));
  PetscScalar* array = nullptr;
  call(VecGetArray(vec, &array));
  call(VecRestoreArray(vec, nullptr));
  EXPECT_EQ(norm_of(vec), 4);
  array[0] = 5;
  call(VecCUDAManagedMarkModified(vec));
  EXPECT_EQ(norm_of(vec), 8);
  call(VecScale(vec, 2));
  array[1] = 7;
  call(VecCUDAManagedMarkModified(vec));
  EXPECT_EQ(norm_of(vec), 21);
}

TEST(ClassL, ARunOfSettingCallsWaitsOnce) {
  if (!device().platform.limited()) GTEST_SKIP() << "Needs class L";
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const auto [x, y] = vecs_for(mat);
  call(MatMult(mat, x, y));
  const PetscInt first = first_row(x);
  for (int round = 0; round < 2; ++round) {
    const UserArray other(MemoryKind::device, {0});
    const Activity activity;
    user_kernel(hidden_stream(), other.data(), nullptr, 1, 1);
    for (PetscInt row = first; row < first + size; ++row) {
      call(MatSetValue(mat, row, row, 1, ADD_VALUES));
      call(VecSetValue(x, row, 1, ADD_VALUES));
    }
    EXPECT_LE(activity.waits(), 3U);
    wait_for(hidden_stream());
    assemble(mat);
    call(VecAssemblyBegin(x));
    call(VecAssemblyEnd(x));
  }
}

TEST(ClassL, AReductionWaitsOnce) {
  if (!device().platform.limited()) GTEST_SKIP() << "Needs class L";
  const OwnedVec x = ours(Values(size, 1));
  call(VecScale(x, 2));
  const Activity activity;
  PetscScalar sum = 0;
  call(VecSum(x, &sum));
  EXPECT_EQ(activity.waits(), 1U);
  EXPECT_EQ(sum, PetscScalar(2.0 * size * world_size()));
}

TEST(MemoryTypes, AManagedArrayThatTheHostWasGivenIsTheHosts) {
  if (device().shared_kind() != MemoryKind::managed) GTEST_SKIP() << "Needs managed memory";
  const OwnedVec vec = ours(Values(size, 1));
  const UserArray unknown(MemoryKind::managed, {0});
  PetscScalar* array = nullptr;
  call(VecGetArray(vec, &array));
  EXPECT_EQ(memory_type_of(array + size - 1, PETSC_MEMTYPE_CUDA), PETSC_MEMTYPE_HOST);
  EXPECT_EQ(memory_type_of(unknown.data(), PETSC_MEMTYPE_CUDA), PETSC_MEMTYPE_CUDA);
  call(VecRestoreArray(vec, &array));
  call(VecCUDAManagedGetArray(vec, &array));
  EXPECT_EQ(memory_type_of(array, PETSC_MEMTYPE_CUDA), PETSC_MEMTYPE_CUDA);
  call(VecCUDAManagedRestoreArray(vec, &array));
}

TEST(MemoryTypes, AMatrixNamesTheSideOfItsVecs) {
#if PETSC_VERSION_GE(3, 24, 0)
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  PetscMemType type = PETSC_MEMTYPE_HIP;
  call(MatGetCurrentMemType(mat, &type));
  EXPECT_EQ(type, device().queue.has_peer() ? PETSC_MEMTYPE_CUDA : PETSC_MEMTYPE_HOST);
#else
  GTEST_SKIP() << "Needs PETSc 3.24";
#endif
}

TEST(MemoryTypes, ManagedMemoryBelongsToNoGpu) {
  if (!sim() || shared_places().front() != MemoryKind::managed) GTEST_SKIP() << "Needs simulated managed memory";
  const UserArray array(MemoryKind::managed, Values(4, 1));
  sim()->move_to_gpu(array.data(), 1);
  call(VecScale(array.lend(), 2));
  EXPECT_TRUE(agree(array.read(), Values(4, 2)));
}

}  // namespace
}  // namespace conformance
