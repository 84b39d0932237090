// Matrices that are filled on the host: their values cross once, at the next use.
#include <petsc/private/matimpl.h>
#include <unistd.h>

#include "conformance/support/matrices.hpp"

#include "conformance/support/solving.hpp"
#include "exec/operation.hpp"

namespace conformance {
namespace {

constexpr PetscInt width = 30;

OwnedMat grid(const char* type) { return make_mat(type, uneven(width * width), uneven(width * width), stencil(width)); }

/// Each rank also adds to the first row of all.
void fill(Mat mat, PetscScalar value) {
  for (PetscInt row = mat->rmap->rstart; row < mat->rmap->rend; ++row) {
    for (const PetscInt column : {row, row - width})
      call(MatSetValue(mat, row, column, value + PetscReal(row % 5), ADD_VALUES));
  }
  call(MatSetValue(mat, 0, 1, value, ADD_VALUES));
  assemble(mat);
}

Counters::Count bytes_of_values(Mat mat) {
  MatInfo info;
  call(MatGetInfo(mat, MAT_LOCAL, &info));
  return static_cast<Counters::Count>(info.nz_used) * sizeof(PetscScalar);
}

/// Runs `refill` and a product three times, and checks what the last of them copies.
OwnedMat expect_one_crossing(const char* type, const std::function<void(Mat)>& refill) {
  OwnedMat mat = grid(type);
  const auto [x, y] = vecs_for(mat);
  for (int round = 0; round < 3; ++round) {
    const Counters before = counters();
    refill(mat);
    const bool has_two_copies = round == 2 && !device().one_address() && std::string_view(type) != MATAIJ;
    const auto moved = [&](const Counters& counted) {
      const auto found = counted.bytes_moved_by.find("matrix values");
      return found == counted.bytes_moved_by.end() ? 0 : found->second;
    };
    if (has_two_copies) EXPECT_EQ(moved(counters()), moved(before));
    for (int use = 0; use < 2; ++use) call(MatMult(mat, x, y));
    if (!has_two_copies) continue;
    EXPECT_EQ(moved(counters()) - moved(before), bytes_of_values(mat));
    EXPECT_LT(counters().copied_to_host - before.copied_to_host, bytes_of_values(mat) / 2 + 1);
  }
  return mat;
}

void expect_as_aij(const std::function<void(Mat)>& refill) {
  EXPECT_TRUE(agree(expect_one_crossing(MATAIJCUDAMANAGED, refill), expect_one_crossing(MATAIJ, refill)));
}

TEST(HostAssembly, AStepMovesLittleMoreThanItsValuesWithAnyMemory) {
  if (!sim() || device().platform.limited() || world_size() > 1) GTEST_SKIP() << "Needs one rank, on simulated Linux";
  constexpr PetscInt side = 128;
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, side * side, side * side, stencil(side));
  const Solver solver(mat, "-ksp_type fusedbcgs -pc_type jacobi -ksp_max_it 2");
  const auto step = [&] {
    call(MatZeroEntries(mat));
    for (PetscInt row = 0; row < side * side; ++row) {
      call(MatSetValue(mat, row, row, 4, ADD_VALUES));
      call(VecSetValue(solver.b, row, 1, INSERT_VALUES));
    }
    assemble(mat);
    call(VecAssemblyBegin(solver.b));
    call(VecAssemblyEnd(solver.b));
    solver.solve();
    values_of(solver.x);
  };
  const auto moved = [] {
    sim()->wait_for_device();
    return counters().copied() + sim()->traffic().pages() * static_cast<std::uint64_t>(getpagesize());
  };
  for (int warming = 0; warming < 3; ++warming) step();
  const std::uint64_t before = moved();
  step();
  const std::uint64_t least = bytes_of_values(mat) + sizeof(PetscScalar) * 2 * side * side;
  EXPECT_LE(4 * (moved() - before), 5 * least);
}

TEST(HostAssembly, ZeroingFetchesNothing) {
  expect_as_aij([](Mat mat) {
    call(MatScale(mat, 2));  // Leaves the host's values out of date.
    call(MatZeroEntries(mat));
    fill(mat, 1);
    fill(mat, 2);
  });
}

TEST(HostAssembly, ACopyFromAijFetchesNothingAndSetsNoRows) {
  const OwnedMat plain = grid(MATAIJ);
  fill(plain, 3);
  for (const MatStructure structure : {SAME_NONZERO_PATTERN, DIFFERENT_NONZERO_PATTERN}) {
    const auto copy = [&](Mat mat) {
      call(MatScale(mat, 2));
      const Activity copying;
      call(MatCopy(plain, mat, structure));
      EXPECT_EQ(copying.host_operations().count("MatSetValues"), 0);
    };
    expect_as_aij(copy);
  }
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  call(MatScale(mat, 5));
  call(MatCopy(mat, plain, SAME_NONZERO_PATTERN));
  EXPECT_TRUE(agree(plain, mat));
}

TEST(HostAssembly, CountsEachCall) {
  const OwnedMat mat = grid(MATAIJCUDAMANAGED);
  const Activity activity;
  fill(mat, 1);
  EXPECT_EQ(activity.host_operations().at("MatSetValues"), 2 * mat->rmap->n + 1);
}

TEST(HostAssembly, WorkOnTheDeviceMayComeBetweenTheCalls) {
  const auto run = [](const char* type) {
    OwnedMat mat = grid(type);
    const auto [x, y] = vecs_for(mat);
    Mat block = nullptr;
    call(MatGetDiagonalBlock(mat, &block));
    const auto [local_x, local_y] = vecs_for(block);
    call(MatMultTranspose(mat, x, y));
    for (PetscInt k = 0; k < 3; ++k) {
      if (mat->rmap->n > 0) call(MatSetValue(mat, mat->rmap->rstart + k, mat->rmap->rstart + k, 1, ADD_VALUES));
      call(VecScale(x, 2));
      if (block != mat.get()) call(MatMultTranspose(block, local_x, local_y));
    }
    assemble(mat);
    return mat;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

/// f = x * x, entry by entry, on the host.
PetscErrorCode squares(void*, Vec x, Vec f, void*) {
  return guard(__func__, [&] {
    Values values = values_of(x);
    for (PetscScalar& value : values) value *= value;
    assign(f, values);
  });
}

TEST(HostAssembly, ASolveInsideColouringRunsOnTheDevice) {
  const auto run = [](const char* type, const std::string& method) {
    const OwnedMat mat = grid(type);
    const Solver solver(mat, "-pc_type none -ksp_monitor ascii:/dev/null -ksp_type " + method);
    const HostPreference as_in_colouring(true);
    const Activity activity;
    solver.solve();
    EXPECT_EQ(activity.host_operations().count("KSPSolve") + activity.host_operations().count("MatMult"), 0);
    return solver.outcome();
  };
  for (const char* method : {KSPBCGS, KSPFUSEDBCGS})
    EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, method), run(MATAIJ, KSPBCGS)));
}

TEST(HostAssembly, ColouringKeepsItsVecsOnTheHost) {
  const auto run = [](const char* type) {
    OwnedMat mat = grid(type);
    Owned<MatColoring, MatColoringDestroy> colouring;
    Owned<ISColoring, ISColoringDestroy> colours;
    Owned<MatFDColoring, MatFDColoringDestroy> differences;
    call(MatColoringCreate(mat, colouring.out()));
    call(MatColoringSetType(colouring, MATCOLORINGSL));
    call(MatColoringApply(colouring, colours.out()));
    call(MatFDColoringCreate(mat, colours, differences.out()));
    differences->f = reinterpret_cast<decltype(differences->f)>(reinterpret_cast<void (*)()>(squares));
    call(MatFDColoringSetUp(mat, colours, differences));
    const auto [x, y] = vecs_for(mat);
    for (int round = 0; round < 3; ++round) {
      call(MatScale(mat, 2));
      call(VecScale(x, 1.5));
      const Counters before = counters();
      call(MatFDColoringApply(mat, differences, x, nullptr));
      if (round == 2) EXPECT_LE(counters().copied() - before.copied(), 3 * sizeof(PetscScalar) * local_size(x));
    }
    return mat;
  };
  // Differences amplify the rounding in the norm that sets their step.
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ), 1 / PETSC_SQRT_MACHINE_EPSILON / 100));
}

}  // namespace

}  // namespace conformance
