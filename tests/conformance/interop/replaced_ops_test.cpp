// No shortcut may go round an operation that the program has replaced.
#include <petsc/private/matimpl.h>
#include <petsc/private/vecimpl.h>

#include "conformance/support/solving.hpp"
#include "mat/storage/identity.hpp"

namespace conformance {
namespace {

constexpr const char* takes_all = "-cudamanaged -cudamanaged_min_rows 0 ";

Mat inner = nullptr;
int calls = 0;

PetscErrorCode shifted_product(Mat, Vec x, Vec y) {
  ++calls;
  PetscCall(inner->ops->mult(inner, x, y));  // A part is given the parallel Vecs.
  return VecAXPY(y, 0.5, x);
}

PetscErrorCode larger_diagonal(Mat, Vec diagonal) {
  PetscCall(MatGetDiagonal(inner, diagonal));
  return VecShift(diagonal, 40);
}

PetscErrorCode halve(Mat, Vec b, PetscReal, MatSORType, PetscReal, PetscInt, PetscInt, Vec x) {
  return VecAXPBY(x, 0.5, 0, b);
}

template <class Function>
void replace(Mat mat, MatOperation operation, Function* function) {
  call(MatSetOperation(mat, operation, reinterpret_cast<void (*)()>(function)));
}

OwnedMat grid(const char* type) { return make_mat(type, uneven(100), uneven(100), stencil(10), Symmetry::symmetric); }

TEST(ReplacedOps, EverySolverAndTheResidualHonourAMatrixs) {
  const OwnedMat original = grid(MATAIJ);
  inner = original;
  const std::function<void(Mat)> changes[] = {[](Mat mat) { replace(mat, MATOP_MULT, shifted_product); },
                                              [](Mat mat) { replace(mat, MATOP_GET_DIAGONAL, larger_diagonal); },
                                              [](Mat mat) { replace(mat, MATOP_SOR, halve); }};
  for (const auto& change : changes) {
    for (const char* method : {"cg -pc_type jacobi", "gmres -pc_type sor", "bcgs -pc_type bjacobi",
                               "chebyshev -ksp_chebyshev_eigenvalues 0.1,3 -pc_type jacobi"}) {
      const auto run = [&](const char* type, const char* options) {
        const OwnedMat mat = grid(type);
        const Solver solver(mat, concat(options, "-ksp_norm_type none -ksp_max_it 4 -ksp_type ", method));
        solver.solve();  // Whatever this has recorded is out of date after the change.
        change(mat);
        call(PetscObjectStateIncrease(object(mat.get())));
        solver.solve();
        const OwnedVec residual = duplicate(solver.b);
        call(MatResidual(mat, solver.b, solver.x, residual));
        return values_of(residual);
      };
      EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, takes_all), run(MATAIJ, ""), 1e5))
          << method << ", " << &change - changes;
    }
  }
}

TEST(ReplacedOps, SurviveAdoptionAndConversion) {
  const OwnedMat original = grid(MATAIJ);
  inner = original;
  OwnedMat mat = grid(MATAIJ);
  replace(mat, MATOP_MULT, shifted_product);
  const auto [x, y] = vecs_for(mat);
  calls = 0;
  Mat handle = mat;
  for (const char* type : {MATAIJCUDAMANAGED, MATAIJ}) {
    call(MatConvert(mat, type, MAT_INPLACE_MATRIX, &handle));
    assemble(mat);
    call(MatMult(mat, x, y));
  }
  EXPECT_EQ(calls, 2);
}

TEST(ReplacedOps, AParallelMatrixHonoursThoseOfItsParts) {
  if (world_size() == 1) GTEST_SKIP() << "Needs several ranks";
  const auto run = [](const char* type) {
    const OwnedMat mat = grid(type);
    Mat own = nullptr;
    OwnedMat original;
    call(MatMPIAIJGetSeqAIJ(mat, &own, nullptr, nullptr));
    call(MatDuplicate(own, MAT_COPY_VALUES, original.out()));
    inner = original;
    replace(own, MATOP_MULT, shifted_product);
    const auto [x, y] = vecs_for(mat);
    call(MatMult(mat, x, y));
    return values_of(y);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(ReplacedOps, ASolverHonoursAVecsNorm) {
  const auto run = [](const char* type, const char* options) {
    const OwnedMat mat = grid(type);
    const Solver solver(mat, concat(options, "-ksp_type cg -pc_type jacobi"));
    const auto largest_entry = +[](Vec vec, NormType, PetscReal* norm) {
      const OwnedVec plain = make_vec(VECSTANDARD, values_of(vec));
      return VecNorm(plain, NORM_INFINITY, norm);
    };
    for (Vec vec : {solver.x.get(), solver.b.get()}) vec->ops->norm = largest_entry;
    solver.solve();
    return solver.outcome().history;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED, takes_all), run(MATAIJ, ""), 1e4));
}

}  // namespace
}  // namespace conformance
