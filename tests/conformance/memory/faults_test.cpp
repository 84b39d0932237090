// What happens when the runtime fails. Only the simulator can make it.
#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

class Faults : public testing::Test {
 protected:
  void SetUp() override {
    if (!sim() || world_size() > 1) GTEST_SKIP() << "Needs the simulator, on one rank";
  }
  void TearDown() override {
    if (sim()) sim()->faults = {};
  }
};

/// A pool that cannot allocate frees all that it has kept, so that later requests reach the runtime.
void empty_the_pool() {
  EXPECT_THROW(device().pool.take(MemoryKind::device, 2 * device().platform.memory_bytes), Error);
}

PetscReal mixed_work(Mat plain) {
  OwnedMat mat;
  call(MatDuplicate(plain, MAT_COPY_VALUES, mat.out()));
  call(MatConvert(mat, MATAIJCUDAMANAGED, MAT_INPLACE_MATRIX, mat.out()));
  PetscInt size = 0;
  call(MatGetLocalSize(mat, &size, nullptr));
  OwnedVec whole;
  OwnedVec x;
  call(VecCreateCUDAManaged(PETSC_COMM_WORLD, size + 512, PETSC_DETERMINE, whole.out()));
  call(VecCUDAManagedCreateSlice(whole, 0, size, x.out()));
  const OwnedVec y = duplicate(x);
  assign(x, Values(size, 1));
  call(MatMult(mat, x, y));
  call(MatShift(mat, 1));
  call(MatMultTranspose(mat, y, x));
  return norm_of(x) + PetscRealPart(values_of(y)[0]);
}

PetscReal solve_with(const char* options, Mat plain) {
  OwnedMat mat;
  call(MatConvert(plain, MATAIJCUDAMANAGED, MAT_INITIAL_MATRIX, mat.out()));
  const Solver solver(mat, concat("-ksp_max_it 6 ", options));
  solver.solve();
  return norm_of(solver.x);
}

PetscReal assemble_and_multiply(Mat plain) {
  OwnedMat mat;
  OwnedMat product;
  Indices rows{0, 2, 1, 2};
  Indices columns{0, 2, 1, 2};
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, 300, 300, 300, 300));
  call(MatSetType(mat, MATAIJCUDAMANAGED));
  call(MatSetPreallocationCOO(mat, 4, rows.data(), columns.data()));
  call(MatSetValuesCOO(mat, Values(4, 1).data(), INSERT_VALUES));
  OwnedMat other;
  call(MatConvert(plain, MATAIJCUDAMANAGED, MAT_INITIAL_MATRIX, other.out()));
  call(MatPtAP(other, mat, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
  PetscReal norm = 0;
  call(MatNorm(product, NORM_FROBENIUS, &norm));
  return norm;
}

TEST_F(Faults, EachFailedCallIsAnErrorOrHarmless) {
  const OwnedMat plain = make_mat(MATAIJ, 300, 300, scattered(5));
  const std::function<PetscReal()> programs[] = {
      [&] { return mixed_work(plain); }, [&] { return assemble_and_multiply(plain); },
      // PETSc cannot destroy a Jacobi preconditioner whose set-up has failed.
      [&] { return solve_with("-ksp_type fusedbcgs -pc_type none", plain); },
      [&] { return solve_with("-ksp_type fusedgmres -pc_type ilu", plain); },
      [&] {
        return solve_with(PetscDefined(USE_COMPLEX) ? "-pc_type sor" : "-ksp_type fusedbcgs -pc_type fusedamg", plain);
      }};
  for (const auto& program : programs) {
    SCOPED_TRACE(concat("program ", &program - programs));
    sim()->faults = {};
    const PetscReal expected = program();
    const Counters::Count in_use = counters().bytes_in_use;
    int errors = 0;
    for (long k = 0; sim()->faults.fail_call_in < 0 && !HasFailure(); ++k) {
      const ErrorCatcher catcher;
      empty_the_pool();
      sim()->faults.fail_call_in = k;
      PetscReal result = 0;
      const PetscErrorCode code = guard("test", [&] { result = program(); });
      if (code == PETSC_SUCCESS) EXPECT_EQ(result, expected) << "call " << k;
      EXPECT_THAT(code, testing::AnyOf(PETSC_SUCCESS, PETSC_ERR_MEM, PETSC_ERR_GPU)) << catcher.message;
      EXPECT_EQ(counters().bytes_in_use, in_use) << "call " << k << ": " << catcher.message;
      PetscBool viewers_are_off = PETSC_FALSE;
      call(PetscOptionsGetCreateViewerOff(&viewers_are_off));
      EXPECT_FALSE(viewers_are_off) << "call " << k;
      errors += code == PETSC_SUCCESS ? 0 : 1;
      if (sim()->faults.fail_call_in < 0) sim()->wait_for_device();
    }
    EXPECT_GT(errors, 5);
  }
}

TEST_F(Faults, AFailedAllocationNamesItsSizeAndLeavesTheVecDestroyable) {
  if (device().kind == MemoryKind::pinned || (device().kind == MemoryKind::managed && !device().platform.limited())) {
    GTEST_SKIP() << "This memory is not capped at the GPU's";
  }
  const std::size_t size = device().platform.memory_bytes / sizeof(PetscScalar) + 1;
  OwnedVec vec;
  call(VecCreate(PETSC_COMM_WORLD, vec.out()));
  call(VecSetSizes(vec, static_cast<PetscInt>(size), PETSC_DETERMINE));
  EXPECT_PETSC_ERROR(VecSetType(vec, VECCUDAMANAGED), PETSC_ERR_MEM, concat(size * sizeof(PetscScalar), " bytes"));
  EXPECT_EQ(VecDestroy(vec.out()), PETSC_SUCCESS);
}

TEST_F(Faults, AProductTooLargeForTheGpuIsAnError) {
  const OwnedMat a = make_mat(MATAIJCUDAMANAGED, 3000, 3000, scattered(30));
  products_of(a);
  std::vector<void*> others;
  for (std::size_t bytes = device().platform.memory_bytes; bytes > 1 << 16; bytes /= 2) {
    if (void* const block = sim()->allocate(MemoryKind::device, bytes)) others.push_back(block);
  }
  OwnedMat product;
  call(MatProductCreate(a, a, nullptr, product.out()));
  call(MatProductSetType(product, MATPRODUCT_PtAP));
  call(MatProductSetFromOptions(product));
  EXPECT_PETSC_ERROR(MatProductSymbolic(product), PETSC_ERR_MEM, "bytes");
  for (void* block : others) sim()->release(MemoryKind::device, block);
}

TEST_F(Faults, RefusedHintsChangeNoResult) {
  const OwnedMat plain = make_mat(MATAIJ, 300, 300, scattered(5));
  const PetscReal expected = mixed_work(plain);
  sim()->faults.refuse_hints = true;
  const Counters::Count refused = counters().refused_prefetches;
  EXPECT_EQ(mixed_work(plain), expected);
  EXPECT_EQ(counters().refused_prefetches > refused,
            device().kind == MemoryKind::managed && device().platform.can_prefetch());
}

}  // namespace
}  // namespace conformance
