// A program may use a pointer to a Vec's array whenever it has control, and from any thread.
#include <petsc/private/petscimpl.h>
#include <petscdmda.h>

#include <thread>

#include "conformance/support/solving.hpp"

namespace conformance {
namespace {

PetscScalar* kept_array(Vec vec) {
  PetscScalar* array = nullptr;
  call(VecGetArray(vec, &array));
  call(VecRestoreArray(vec, nullptr));
  return array;
}

/// Everything that the program sees in a seeded run of operations, solves and plain reads and writes.
Values seen_through_pointers(const char* type, unsigned seed) {
  const OwnedMat mat = make_mat(type, uneven(100), uneven(100), stencil(10), Symmetry::symmetric);
  const Solver solver(
      mat, concat("-ksp_type ", seed % 2 == 0 || type != std::string_view(MATAIJCUDAMANAGED) ? "cg" : "fusedcg",
                  " -pc_type jacobi -ksp_norm_type none -ksp_max_it 3"));
  const std::array<Vec, 2> vecs{solver.b, solver.x};
  const PetscInt size = local_size(solver.x);
  std::array<PetscScalar*, 2> arrays{};
  Random random(seed);
  Values seen;
  for (int step = 0; step < 60; ++step) {
    const PetscInt which = random.below(2);
    Vec vec = vecs[which];
    Vec other = vecs[1 - which];
    const PetscScalar value = random.scalar();
    const PetscInt entry = random.below(100) % std::max<PetscInt>(size, 1);
    PetscScalar sum = 0;
    switch (random.below(9)) {
      case 0: arrays[which] = kept_array(vec); break;
      case 1: call(VecSet(vec, value)); break;
      case 2: call(VecAXPBY(vec, 0.5, -0.25, other)); break;
      case 3:
        call(MatMult(mat, other, vec));
        call(VecScale(vec, 0.1));
        break;
      case 4: solver.solve(); break;
      case 5: call(VecSum(vec, &sum)); break;
      case 6: call(VecSwap(vec, other)); break;
      default:
        if (arrays[which] && size > 0) arrays[which][entry] += value;
        call(PetscObjectStateIncrease(object(vec)));  // As any type needs, or PETSc would reuse a norm.
    }
    seen.push_back(sum);
    for (const PetscScalar* array : arrays) {
      if (array && size > 0) seen.push_back(array[entry]);
    }
  }
  return seen;
}

TEST(ProgramsPointers, StayRightThroughAnySequence) {
  for (unsigned seed = 0; seed < 8; ++seed)
    EXPECT_TRUE(agree(seen_through_pointers(MATAIJCUDAMANAGED, seed), seen_through_pointers(MATAIJ, seed), 100))
        << seed;
}

TEST(ProgramsPointers, AnOpenReaderSeesEachChange) {
  const OwnedVec vec = ours(Values(40, 1));
  const PetscScalar* array = nullptr;
  call(VecGetArrayRead(vec, &array));
  for (const PetscReal expected : {5, 25}) {
    call(VecScale(vec, 5));
    EXPECT_EQ(array[39], expected);
  }
  call(VecRestoreArrayRead(vec, &array));
}

TEST(ProgramsPointers, AVecOnAnothersArraySharesItsValues) {
  for (const char* options : {"", "-cudamanaged -cudamanaged_min_rows 0"}) {
    const ScopedOptions scope(options);
    const OwnedVec whole = ours(Values(40, 0));
    OwnedVec half;
    call(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, 20, PETSC_DECIDE, kept_array(whole), half.out()));
    call(VecSet(whole, 1));
    call(VecScale(half, 3));
    call(VecShift(whole, 1));
    PetscScalar sum = 0;
    call(VecSum(half, &sum));
    EXPECT_EQ(sum, PetscReal(80 * world_size()));
    call(VecSum(whole, &sum));
    EXPECT_EQ(sum, PetscReal(120 * world_size()));
  }
}

TEST(ProgramsPointers, AMonitorSeesAndASolveCopiesLittle) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, uneven(900), uneven(900), stencil(30), Symmetry::symmetric);
  const Solver solver(mat, "-ksp_type cg -pc_type jacobi -ksp_norm_type none -ksp_max_it 20");
  PetscScalar* const solution = kept_array(solver.x);
  kept_array(solver.b);
  solver.solve();
  const Activity activity;
  solver.solve();
  if (world_size() == 1) EXPECT_LE(activity.bytes_moved(), sizeof(PetscScalar) * 4 * 900);
  const auto compare = [](KSP ksp, PetscInt, PetscReal, void* array) {
    const Values seen(static_cast<PetscScalar*>(array), static_cast<PetscScalar*>(array) + uneven(900));
    Vec iterate = nullptr;
    call(KSPGetSolution(ksp, &iterate));
    EXPECT_TRUE(seen == values_of(iterate));
    return PETSC_SUCCESS;
  };
  call(KSPMonitorSet(solver.ksp, compare, solution, nullptr));
  solver.solve();
}

TEST(ProgramsPointers, TheInteriorIsThereWhileTheHaloTravels) {
  Owned<DM, DMDestroy> line;
  call(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, 60, 1, 1, nullptr, line.out()));
  call(DMSetVecType(line, VECCUDAMANAGED));
  call(DMSetUp(line));
  OwnedVec global;
  OwnedVec local;
  call(DMCreateGlobalVector(line, global.out()));
  call(DMCreateLocalVector(line, local.out()));
  for (const PetscReal value : {4, 6}) {
    call(VecSet(global, value));
    call(DMGlobalToLocalBegin(line, global, INSERT_VALUES, local));
    const Values early = values_of(local);
    EXPECT_TRUE(agree(Values(early.begin() + 1, early.end() - 1), Values(local_size(global), value)));
    call(DMGlobalToLocalEnd(line, global, INSERT_VALUES, local));
    EXPECT_TRUE(all_equal(local, value));
  }
}

TEST(ProgramsPointers, ThreadsMaySetDifferentEntries) {
  if (PetscDefined(USE_DEBUG)) GTEST_SKIP() << "A debug build of PETSc keeps one stack of calls";
  constexpr PetscInt size = 20'000;
  constexpr PetscInt workers = 4;
  const OwnedVec vec = ours(Values(size, 0));
  const PetscInt first = first_row(vec);
  for (int round = 0; round < 10; ++round) {
    call(VecSet(vec, 1));
    std::vector<std::thread> threads;
    threads.reserve(workers);
    for (PetscInt worker = 0; worker < workers; ++worker) {
      threads.emplace_back([&, worker] {
        for (PetscInt k = worker; k < size; k += workers) call(VecSetValue(vec, first + k, 1, ADD_VALUES));
      });
    }
    for (std::thread& thread : threads) thread.join();
    call(VecAssemblyBegin(vec));
    call(VecAssemblyEnd(vec));
    EXPECT_EQ(norm_of(vec), 2 * size * world_size());
  }
}

}  // namespace
}  // namespace conformance
