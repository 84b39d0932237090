// Code that goes on using a Vec's array after its restore.
#include <petsc/private/tsimpl.h>
#include <petscdmcomposite.h>
#include <petscdmda.h>

#include "conformance/support/solving.hpp"
#include "ksp/register.hpp"

namespace conformance {
namespace {

using OwnedDM = Owned<DM, DMDestroy>;

TEST(KeptPointers, KrylovMethodsThatKeepThemAgree) {
  if (PetscDefined(USE_COMPLEX)) GTEST_SKIP() << "These methods need real numbers";
  for (const char* method : {"ibcgs", "ibcgs -ksp_norm_type unpreconditioned", "fbcgsr"}) {
    const auto run = [&](const char* type) {
      const OwnedMat mat = make_mat(type, uneven(100), uneven(100), stencil(10));
      const Solver solver(mat, concat("-pc_type jacobi -ksp_type ", method));
      solver.solve();
      solver.solve();
      Outcome outcome = solver.outcome();
      call(VecScale(solver.x, 2));
      const Activity activity;
      call(VecScale(solver.x, 2));
      EXPECT_TRUE(activity.stayed_on_device()) << "The holds have ended";
      return outcome;
    };
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ))) << method;
  }
}

/// Treats its solution as PETSc's SUNDIALS stepper does.
void step_through_kept_pointer(TS stepper) {
  const OwnRequest as_petsc;
  PetscScalar* array = nullptr;
  call(VecGetArray(stepper->vec_sol, &array));
  call(VecRestoreArray(stepper->vec_sol, nullptr));
  for (int stage = 0; stage < 2; ++stage) {
    call(VecScale(stepper->vec_sol, 2));
    for (PetscInt k = 0; k < local_size(stepper->vec_sol); ++k) array[k] += 1;
  }
  stepper->ptime += stepper->time_step;
}

TEST(KeptPointers, AWatchedStepperAgrees) {
  call(TSRegister("keeper", [](TS stepper) {
    stepper->ops->step = entry<step_through_kept_pointer>;
    return PETSC_SUCCESS;
  }));
  watch_pointer_keeping_stepper("keeper");
  const OwnedVec solution = ours(Values(uneven(50), 1));
  Owned<TS, TSDestroy> stepper;
  call(TSCreate(PETSC_COMM_WORLD, stepper.out()));
  call(TSSetType(stepper, "keeper"));
  call(TSSetMaxSteps(stepper, 2));
  call(TSSetExactFinalTime(stepper, TS_EXACTFINALTIME_STEPOVER));
  call(TSSolve(stepper, solution));
  EXPECT_TRUE(all_equal(solution, 31));
}

TEST(KeptPointers, ThePartsOfACompositeFollowTheWhole) {
  const auto run = [](const char* type) {
    OwnedDM line;
    OwnedDM both;
    call(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 30, 1, 1, nullptr, line.out()));
    call(DMSetVecType(line, type));
    call(DMSetUp(line));
    call(DMCompositeCreate(PETSC_COMM_WORLD, both.out()));
    for (int part = 0; part < 2; ++part) call(DMCompositeAddDM(both, line));
    call(DMSetVecType(both, type));
    OwnedVec whole;
    call(DMCreateGlobalVector(both, whole.out()));
    call(VecSet(whole, 1));
    Vec front = nullptr;
    Vec back = nullptr;
    call(DMCompositeGetAccess(both, whole, &front, &back));
    const OwnedVec copy = duplicate(front);
    call(VecScale(whole, 3));
    call(VecAXPY(back, 2, front));
    call(VecShift(whole, 1));
    call(DMCompositeRestoreAccess(both, whole, &front, &back));
    call(VecScale(whole, 2));
    const Activity activity;
    call(VecScale(whole, 2));
    EXPECT_TRUE(activity.stayed_on_device()) << "The holds have ended";
    return values_of(whole);
  };
  EXPECT_TRUE(agree(run(VECCUDAMANAGED), run(VECSTANDARD)));
}

TEST(KeptPointers, BddcAgrees) {
  if (world_size() == 1) GTEST_SKIP() << "Needs subdomains";
  const auto run = [](const char* type) {
    // A chain of springs, of which each rank has five. Neighbours share a node.
    constexpr PetscInt springs = 5;
    Indices nodes(springs + 1);
    std::iota(nodes.begin(), nodes.end(), springs * world_rank());
    Owned<ISLocalToGlobalMapping, ISLocalToGlobalMappingDestroy> mapping;
    call(
        ISLocalToGlobalMappingCreate(PETSC_COMM_WORLD, 1, springs + 1, nodes.data(), PETSC_COPY_VALUES, mapping.out()));
    const PetscInt size = springs * world_size() + 1;
    OwnedMat mat;
    call(MatCreateIS(PETSC_COMM_WORLD, 1, PETSC_DECIDE, PETSC_DECIDE, size, size, mapping, mapping, mat.out()));
    call(MatISSetLocalMatType(mat, type));
    call(MatISSetPreallocation(mat, 3, nullptr, 3, nullptr));
    for (PetscInt k = 0; k < springs; ++k) {
      const Indices ends{k, k + 1};
      call(MatSetValuesLocal(mat, 2, ends.data(), 2, ends.data(), Values{2, -1, -1, 2}.data(), ADD_VALUES));
    }
    assemble(mat);
    const Solver solver(mat, concat("-ksp_type cg -pc_type bddc -pc_bddc_coarse_mat_type ", type));
    solver.solve();
    return solver.outcome();
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

}  // namespace
}  // namespace conformance
