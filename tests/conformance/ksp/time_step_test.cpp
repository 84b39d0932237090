// The calls of a CFD code's time step must not touch the host.
#include <petscdmda.h>

#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

using testing::IsEmpty;

PetscInt width() { return 30; }
OwnedMat grid(const char* type) {
  return make_mat(type, uneven(width() * width()), uneven(width() * width()), stencil(width()), Symmetry::symmetric);
}

TEST(TimeStep, EditsStayOnTheDeviceAndTheHostSeesThem) {
  const auto run = [](const char* type, const std::function<void(const std::function<void()>&)>& repeat) {
    OwnedMat mat = grid(type);
    const OwnedMat same = grid(type);
    const OwnedMat subset = make_mat(type, uneven(width() * width()), uneven(width() * width()), scattered(0));
    const auto vecs = vecs_for(mat);
    Vec x = vecs.first;
    Vec y = vecs.second;
    repeat([&] {
      PetscReal norm = 0;
      call(MatZeroEntries(mat));
      call(MatCopy(subset, mat, SUBSET_NONZERO_PATTERN));
      call(MatCopy(same, mat, SAME_NONZERO_PATTERN));
      call(MatAXPY(mat, 2, same, SAME_NONZERO_PATTERN));
      call(MatAXPY(mat, 2, subset, SUBSET_NONZERO_PATTERN));
      call(MatShift(mat, 1));
      call(MatDiagonalScale(mat, x, x));
      call(MatGetRowMaxAbs(mat, y, nullptr));
      call(MatGetRowSumAbs(mat, y));
      call(MatDiagonalSet(mat, y, ADD_VALUES));
      for (const NormType kind : {NORM_1, NORM_INFINITY, NORM_FROBENIUS}) call(MatNorm(mat, kind, &norm));
      call(MatScale(mat, 1 / norm));
      call(MatMultTranspose(mat, x, y));
    });
    return mat;
  };
  const OwnedMat mat = run(MATAIJCUDAMANAGED, [](const auto& edits) {
    edits();
    edits();
    const Activity activity;
    edits();
    EXPECT_TRUE(activity.stayed_on_device());
  });
  const OwnedMat reference = run(MATAIJ, [](const auto& edits) { edits(); });
  EXPECT_TRUE(agree(mat, reference));

  const PetscInt row = 5;
  const Activity activity;
  for (Mat each : {mat.get(), reference.get()}) {
    call(MatSetOption(each, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
    call(MatZeroRows(each, 1, &row, 0, nullptr, nullptr));
    call(MatZeroRowsColumns(each, 1, &row, 2, nullptr, nullptr));
  }
  OwnedMat copy;
  call(MatDuplicate(mat, MAT_COPY_VALUES, copy.out()));
  EXPECT_THAT(activity.host_operations(), IsEmpty());
  EXPECT_TRUE(agree(copy, reference));
}

/// A refill, under-relaxation, and a solve by multigrid with a null space.
class PressureStep {
 public:
  PressureStep(const char* type, const std::string& options) : mat_(grid(type)) {
    PetscInt first = 0;
    PetscInt size = 0;
    call(MatGetOwnershipRange(mat_, &first, nullptr));
    call(MatGetSize(mat_, &size, nullptr));
    Indices rows;
    Indices columns;
    Values values;
    for (PetscInt row = first; row < first + uneven(width() * width()); ++row) {
      for (const PetscInt other : {row + 1, row + width()}) {
        const PetscReal weight = 1 + static_cast<PetscReal>(row % 7) / 8;
        if (other >= size) continue;
        rows.insert(rows.end(), {row, row, other, other});
        columns.insert(columns.end(), {row, other, row, other});
        values.insert(values.end(), {weight, -weight, -weight, weight});
      }
    }
    call(MatSetPreallocationCOO(mat_, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
    values_.emplace(std::string_view(type) == MATAIJ ? Place() : MemoryKind::device, values);
    call(MatSetValuesCOO(mat_, values_->data(), INSERT_VALUES));
    Owned<MatNullSpace, MatNullSpaceDestroy> constants;
    call(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
    call(MatSetNullSpace(mat_, constants));
    // The coarsest matrix is singular. In single precision, the rounding in its last pivot would derail `aij` too.
    solver.emplace(mat_, options +
                             " -pc_type gamg"
                             " -pc_gamg_aggressive_square_graph false -mg_coarse_sub_pc_factor_zeropivot 1e-4"
                             " -mg_coarse_sub_pc_factor_shift_amount 1");
    call(MatNullSpaceRemove(constants, solver->b));
  }

  void run(PetscReal factor) const {
    call(MatSetValuesCOO(mat_, values_->data(), INSERT_VALUES));
    call(MatScale(mat_, factor));
    call(MatGetDiagonal(mat_, solver->x));
    call(MatDiagonalSet(mat_, solver->x, INSERT_VALUES));
    solver->solve();
  }

 private:
  OwnedMat mat_;
  std::optional<UserArray> values_;

 public:
  std::optional<Solver> solver;
};

TEST(TimeStep, RefillAndMultigridStayOnTheDevice) {
  const PressureStep reference(MATAIJ, "-ksp_type cg");
  for (const PetscReal factor : {1, 2, 3, 4}) reference.run(factor);
  for (const char* options : {"-ksp_type cg", "-ksp_type fusedcg -mg_levels_ksp_type fusedchebyshev"}) {
    const PressureStep step(MATAIJCUDAMANAGED, options);
    for (const PetscReal factor : {1, 2, 3}) step.run(factor);
    const Activity activity;
    step.run(4);
    EXPECT_TRUE(activity.stayed_on_device());
    EXPECT_TRUE(agree(step.solver->outcome(), reference.solver->outcome())) << options;
  }
}

using OwnedDM = Owned<DM, DMDestroy>;

OwnedDM box(bool on_device, PetscInt unknowns) {
  OwnedDM dm;
  call(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX, 32, 33, PETSC_DECIDE,
                    PETSC_DECIDE, unknowns, 1, nullptr, nullptr, dm.out()));
  call(DMSetVecType(dm, on_device ? VECCUDAMANAGED : VECSTANDARD));
  call(DMSetMatType(dm, on_device ? MATAIJCUDAMANAGED : MATAIJ));
  call(DMSetUp(dm));
  return dm;
}

TEST(TimeStep, DMDAMovesOnlyTheHalo) {
  const auto run = [](bool on_device, PetscInt unknowns) {
    const OwnedDM dm = box(on_device, unknowns);
    OwnedVec global;
    OwnedVec local;
    call(DMCreateGlobalVector(dm, global.out()));
    call(DMCreateLocalVector(dm, local.out()));
    assign(global, Random(7).for_rank().values(local_size(global)));
    const auto exchange = [&] {
      call(DMGlobalToLocal(dm, global, INSERT_VALUES, local));
      call(DMLocalToGlobal(dm, local, ADD_VALUES, global));
      call(VecScale(local, 0.5));
      call(DMLocalToGlobal(dm, local, ADD_VALUES, global));
      call(DMGlobalToLocal(dm, global, ADD_VALUES, local));
    };
    exchange();
    const Activity activity;
    exchange();
    EXPECT_TRUE(activity.stayed_on_device());
    call(VecShift(local, world_rank()));
    call(DMLocalToLocalBegin(dm, local, INSERT_VALUES, local));
    call(DMLocalToLocalEnd(dm, local, INSERT_VALUES, local));
    return values_of(local);
  };
  for (const PetscInt unknowns : {1, 3}) EXPECT_TRUE(agree(run(true, unknowns), run(false, unknowns)));
}

TEST(TimeStep, AScatterFollowsARemap) {
  const auto run = [](const char* type) {
    const OwnedVec x = make_vec(type, Random(8).for_rank().values(4));
    const OwnedVec y = duplicate(x);
    OwnedIS some;
    call(ISCreateGeneral(PETSC_COMM_WORLD, 4, Indices{2, 0, 3, 0}.data(), PETSC_COPY_VALUES, some.out()));
    OwnedSF scatter;
    call(VecScatterCreate(x, some, y, nullptr, scatter.out()));
    for (int round = 0; round < 3; ++round) {
      call(VecScatterBegin(scatter, x, y, ADD_VALUES, SCATTER_FORWARD));
      call(VecScatterEnd(scatter, x, y, ADD_VALUES, SCATTER_FORWARD));
      call(VecScatterRemap(scatter, Indices{1, 2, 3, 0}.data(), nullptr));
    }
    return values_of(y);
  };
  EXPECT_TRUE(agree(run(VECCUDAMANAGED), run(VECSTANDARD)));
}

TEST(TimeStep, GeometricMultigridAppliesOnTheDevice) {
  const auto run = [](bool on_device, PetscInt unknowns) {
    const OwnedDM dm = box(on_device, unknowns);
    OwnedMat mat;
    call(DMCreateMatrix(dm, mat.out()));
    call(MatSetRandom(mat, nullptr));
    call(MatShift(mat, 10.0 * unknowns));
    const Solver solver(mat,
                        "-pc_type mg -pc_mg_levels 3 -pc_mg_galerkin -mg_levels_pc_type jacobi -mg_coarse_pc_type "
                        "bjacobi -mg_coarse_sub_pc_type lu",
                        dm);
    solver.solve();
    solver.solve();
    const Activity activity;
    solver.solve();
    if (unknowns == 1) EXPECT_TRUE(activity.stayed_on_device());
    return solver.outcome();
  };
  for (const PetscInt unknowns : {1, 2}) EXPECT_TRUE(agree(run(true, unknowns), run(false, unknowns)));
}

}  // namespace
}  // namespace conformance
