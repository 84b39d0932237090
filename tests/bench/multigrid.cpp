// `fusedamg` with default options, against stock's GAMG, and its memory.
#include "elements.hpp"

namespace bench {
namespace {

struct Timed {
  double first, solve, step;
  PetscInt iterations;
  double matrix_bytes, kept_bytes, peak_bytes;
  OwnedVec x;
};

Timed time_solver(const HostMatrix& matrix, const Types& types, KSPType method, PCType preconditioner) {
  Counters& counters = context().device->counters;
  const auto in_use = [&] { return static_cast<double>(counters.bytes_in_use); };
  const OwnedVec b = random_vec(types.vec, matrix.rows(), 1);
  Timed timed{0, 0, 0, 0, 0, 0, 0, random_vec(types.vec, matrix.rows(), 2)};
  const CooMatrix a(matrix, types.mat, true, matrix.coordinates.empty() ? 1 : 3);
  if (!matrix.coordinates.empty()) {
    OwnedVec points;
    Owned<MatNullSpace, MatNullSpaceDestroy> motions;
    call(VecCreateSeqWithArray(PETSC_COMM_SELF, 3, matrix.rows(), matrix.coordinates.data(), points.out()));
    call(MatNullSpaceCreateRigidBody(points, motions.out()));
    call(MatSetNearNullSpace(a.mat, motions));
  }
  timed.matrix_bytes = 12.0 * static_cast<double>(matrix.column.size()) + 4.0 * matrix.rows();
  call(MatMult(a.mat, b, timed.x));
  OwnedKSP ksp;
  const auto renew = [&] {
    ksp = {};
    ksp = Solver(a.mat, method, preconditioner).ksp;
    call(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
    call(KSPSetTolerances(ksp, 1e-8, PETSC_CURRENT, PETSC_CURRENT, 200));
  };
  const auto solve = [&] { call(KSPSolve(ksp, b, timed.x)); };
  const auto first = [&] {
    renew();
    solve();
  };
  if (types.mat == ours.mat) {
    const double before = in_use();
    counters.most_bytes_in_use = 0;
    Owned<PC, PCDestroy> alone;
    call(PCCreate(PETSC_COMM_SELF, alone.out()));
    call(PCSetType(alone, preconditioner));
    call(PCSetOperators(alone, a.mat, a.mat));
    call(PCSetUp(alone));
    timed.kept_bytes = in_use() - before;
    timed.peak_bytes = static_cast<double>(counters.most_bytes_in_use) - before;
  }
  timed.first = types.mat == ours.mat ? microseconds(1, first, 3) : microseconds_once(first);
  timed.solve = microseconds(1, solve, 3);
  timed.step = microseconds(
      1,
      [&] {
        a.refill();
        solve();
      },
      3);
  KSPConvergedReason reason = KSP_CONVERGED_ITERATING;
  call(KSPGetConvergedReason(ksp, &reason));
  require(reason > 0, Failure::wrong_state, "A solve ended with ", KSPConvergedReasons[reason]);
  call(KSPGetIterationNumber(ksp, &timed.iterations));
  return timed;
}

void compare(const char* name, const HostMatrix& matrix, bool with_stock) {
  const Timed mine = time_solver(matrix, ours, KSPFUSEDCG, PCFUSEDAMG);
  std::printf("%-18s %7.2f %7.2f %7.2f %4d %5.2f %5.2f", name, mine.first / 1e3, mine.solve / 1e3, mine.step / 1e3,
              static_cast<int>(mine.iterations), mine.kept_bytes / mine.matrix_bytes,
              mine.peak_bytes / mine.matrix_bytes);
  if (with_stock) {
    const Timed theirs = time_solver(matrix, stock, KSPCG, PCGAMG);
    require_agreement(name, theirs.x, mine.x, 1e-5);
    std::printf(" | %7.0f %7.2f %7.2f %4d", theirs.first / 1e3, theirs.solve / 1e3, theirs.step / 1e3,
                static_cast<int>(theirs.iterations));
  }
  std::printf("\n");
}

void print_columns() {
  std::printf("\nCG with fusedamg to 1e-8, in ms, with its memory over the matrix's as CSR | stock's CG with GAMG\n");
  std::printf("%-18s %7s %7s %7s %4s %5s %5s | %7s %7s %7s %4s\n", "", "first", "solve", "step", "its", "kept", "peak",
              "first", "solve", "step", "its");
}

}  // namespace

void time_fused_multigrid() {
  print_columns();
  compare("7-point 32^3", stencil(32, 7), true);
  compare("7-point 64^3", stencil(64, 7), true);
  compare("7-point 128^3", stencil(128, 7), true);
  compare("7-point 256^3", stencil(256, 7), false);
  compare("7-point 400^3", stencil(400, 7), false);
  compare("27-point 100^3", stencil(100, 27), true);
  compare("5-point 1500^2", plane(1500, 1500), true);
  compare("unstructured 1.1M", unstructured(104), true);
}

void time_multigrid_problems() {
  print_columns();
  compare("7-point 64^3", stencil(64, 7), false);
  compare("7-point 128^3", stencil(128, 7), false);
  compare("7-point 200^3", stencil(200, 7), false);
  compare("unstructured 1M", unstructured(100), false);
  compare("rotated 1200^2", rotated_anisotropy(1200), false);
  compare("layer 128^3", boundary_layer(128), false);
  compare("stretched 104^3", stretched_elements(104), false);
  compare("elasticity 70^3", clamped_cube(70), false);
}

}  // namespace bench
