// Our types beside PETSc's own CUDA types.
#include <petsc/private/vecimpl.h>
#include <petscdevice.h>

#include "conformance/support/solving.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

class Stock : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_stock_cuda() || PetscDefined(USE_DEBUG))
      GTEST_SKIP() << "Needs a GPU, and an optimised CUDA build of PETSc";
  }
  static OwnedMat make(const char* type) {
    return make_mat(type, uneven(400), uneven(400), stencil(20), Symmetry::symmetric);
  }
  static OwnedMat converted(Mat mat, const char* type) {
    OwnedMat result;
    call(MatConvert(mat, type, MAT_INITIAL_MATRIX, result.out()));
    return result;
  }

  const OwnedMat reference = make(MATAIJ);
  const Values start = Random(2).for_rank().values(uneven(400));
};

/// Ours and stock's operations take turns, each on the other's result. A product precedes each host access, because
/// a `cuda` Vec does not order its own arithmetic with its copies if PETSc's stream is not the default one.
Values take_turns(Mat mat, const char* vec_type, const Values& start) {
  const OwnedVec x = make_vec(vec_type, start);
  const OwnedVec y = duplicate(x);
  for (int round = 0; round < 3; ++round) {
    keep_device_busy();
    call(VecShift(x, 1));
    call(MatMult(mat, x, y));
    call(VecScale(y, 0.01));
    call(VecAXPY(x, 0.5, y));
    call(MatMultAdd(mat, y, x, x));
    if (round == 1) assign(x, values_of(y));
  }
  return values_of(x);
}

TEST_F(Stock, MatricesMultiplyOurVecsWithoutCopyingThem) {
  const Values expected = take_turns(reference, VECSTANDARD, start);
  for (const char* type : {"aijcusparse", "sellcuda", "densecuda"}) {
    SCOPED_TRACE(type);
    // Its default kernel refuses complex scalars, with any Vec.
    if (PetscDefined(USE_COMPLEX) && std::string_view(type) == "sellcuda") continue;
    const bool dense = std::string_view(type) == "densecuda";
    // From PETSc 3.24 its product leaks on a rank with no rows, given any Vec but a `cuda` one.
    if (dense && PETSC_VERSION_GE(3, 24, 0) && !on_all_ranks(PETSC_COMM_WORLD, !start.empty())) continue;
    const OwnedMat mat = dense ? converted(converted(reference, MATDENSE), type) : make(type);
    EXPECT_TRUE(agree(take_turns(mat, VECCUDAMANAGED, start), expected));
    if (!device().one_address() || world_size() > 1) continue;

    const OwnedVec x = ours(start);
    const OwnedVec y = duplicate(x);
    const Activity activity;
    const auto logged = [] { return petsc_ctog_sz + petsc_gtoc_sz; };
    const PetscLogDouble before = logged();
    call(MatMult(mat, x, y));
    assign(x, values_of(y));
    call(MatMult(mat, x, y));
    EXPECT_EQ(activity.bytes_moved(), 0U);
    EXPECT_EQ(logged(), before);
  }
}

TEST_F(Stock, VecsWorkWithOurMatrixAndOursWithTheirSolvers) {
  EXPECT_TRUE(agree(take_turns(make(MATAIJCUDAMANAGED), VECCUDA, start), take_turns(reference, VECSTANDARD, start)));
  for (const char* options :
       {"-ksp_type cg -pc_type jacobi", "-ksp_type bcgs -pc_type bjacobi", "-ksp_type cg -pc_type gamg"}) {
    const Solver expected(reference, options);
    expected.solve();
    for (const auto& [mat_type, vec_type] :
         {std::pair("aijcusparse", VECCUDAMANAGED), std::pair(MATAIJCUDAMANAGED, VECCUDA)}) {
      SCOPED_TRACE(concat(options, " ", mat_type));
      const OwnedMat mat = make(mat_type);
      call(MatSetVecType(mat, vec_type));
      const Solver solver(mat, options);
      solver.solve();
      EXPECT_TRUE(agree(solver.outcome().solution, expected.outcome().solution, 1e4));
    }
  }
}

TEST_F(Stock, MatricesConvertBothWays) {
  OwnedMat mat = make(MATAIJCUDAMANAGED);
  // Not every product: PETSc 3.23's MatMultTransposeAdd() for aijcusparse adds in the result's old values.
  const auto same = [&](Mat actual) {
    return agree(take_turns(actual, VECCUDAMANAGED, start), take_turns(reference, VECSTANDARD, start)) &&
           agree(entries_of(actual), entries_of(reference));
  };
  for (const char* type : {"aijcusparse", MATAIJCUDAMANAGED, "aijcusparse", MATAIJCUDAMANAGED}) {
    for (Mat each : {mat.get(), reference.get()}) call(MatScale(each, 0.5));
    EXPECT_TRUE(same(converted(mat, type)));
    call(MatConvert(mat, type, MAT_INPLACE_MATRIX, mat.out()));
    EXPECT_THAT(object(mat.get())->type_name, testing::EndsWith(type));
    EXPECT_TRUE(same(mat));
  }
}

TEST_F(Stock, NestsAndShellsMultiplyDenseMatrices) {
  if (world_size() > 1) GTEST_SKIP() << "Needs one rank";
  OwnedMat mat = make(MATAIJCUDAMANAGED);
  OwnedMat nest;
  OwnedMat shell;
  OwnedMat dense;
  call(MatCreateNest(PETSC_COMM_WORLD, 1, nullptr, 1, nullptr, mat.out(), nest.out()));
  call(MatCreateNormal(mat, shell.out()));
  call(MatCreateDenseFromVecType(PETSC_COMM_WORLD, VECCUDAMANAGED, 400, 3, 400, 3, -1, nullptr, dense.out()));
  call(MatSetRandom(dense, nullptr));
  for (Mat factor : {mat.get(), nest.get(), shell.get()}) {
    OwnedMat product;
    PetscBool equal = PETSC_FALSE;
    call(MatMatMult(factor, dense, MAT_INITIAL_MATRIX, PETSC_DETERMINE, product.out()));
    call(MatMatMultEqual(factor, dense, product, 3, &equal));
    EXPECT_TRUE(equal) << object(factor)->type_name;
  }
}

TEST_F(Stock, AForestMovesOurEntries) {
  const auto mirrored = [&](const char* type) {
    const OwnedVec x = make_vec(type, start);
    const OwnedVec y = duplicate(x);
    Indices wanted(start.size());
    for (PetscInt k = 0; k < local_size(x); ++k) wanted[k] = x->map->N - 1 - first_row(x) - k;
    OwnedSF forest;
    call(PetscSFCreate(PETSC_COMM_WORLD, forest.out()));
    call(PetscSFSetGraphLayout(forest, x->map, local_size(x), nullptr, PETSC_COPY_VALUES, wanted.data()));
    keep_device_busy();
    call(VecScale(x, 2));
    const PetscScalar* roots = nullptr;
    PetscScalar* leaves = nullptr;
    PetscMemType root_type = PETSC_MEMTYPE_HOST;
    PetscMemType leaf_type = PETSC_MEMTYPE_HOST;
    call(VecGetArrayReadAndMemType(x, &roots, &root_type));
    call(VecGetArrayAndMemType(y, &leaves, &leaf_type));
    call(PetscSFBcastWithMemTypeBegin(forest, MPIU_SCALAR, root_type, roots, leaf_type, leaves, MPI_REPLACE));
    call(PetscSFBcastEnd(forest, MPIU_SCALAR, roots, leaves, MPI_REPLACE));
    call(VecRestoreArrayAndMemType(y, &leaves));
    call(VecRestoreArrayReadAndMemType(x, &roots));
    return values_of(y);
  };
  EXPECT_EQ(mirrored(VECCUDAMANAGED), mirrored(VECSTANDARD));
}

#if defined(PETSC_HAVE_CUDA)
TEST_F(Stock, AccessorsWorkOnOurVecs) {
  const OwnedVec x = ours(Values(500, 1));
  PetscScalar* array = nullptr;
  call(VecCUDAGetArray(x, &array));
  user_kernel(default_stream, array, array, 500, 2);
  const PetscScalar* const address = array;
  call(VecCUDARestoreArray(x, &array));
  EXPECT_TRUE(all_equal(x, 3));
  call(VecCUDAManagedGetArray(x, &array));
  EXPECT_EQ(array == address, !device().settings.mirror);
  call(VecCUDAManagedRestoreArray(x, &array));

  for (const MemoryKind kind : {MemoryKind::device, MemoryKind::pinned}) {
    const UserArray placed(kind, Values(500, 5));
    call(VecCUDAPlaceArray(x, placed.data()));
    call(VecScale(x, 2));
    EXPECT_TRUE(all_equal(x, 10));
    call(VecCUDAResetArray(x));
    EXPECT_EQ(placed.read(), Values(500, 10));
    EXPECT_TRUE(all_equal(x, 3));
  }
}

TEST_F(Stock, ProductsAndAccessorsTakeOurDenseMatrices) {
  const OwnedMat plain = make_dense(MATDENSE, uneven(400), 3);
  const OwnedMat mine = make_dense(MATDENSECUDAMANAGED, uneven(400), 3);
  const auto product = [](auto function, Mat a, Mat b) {
    OwnedMat result;
    call(function(a, b, MAT_INITIAL_MATRIX, PETSC_DETERMINE, result.out()));
    return columns_of(result);
  };
  EXPECT_TRUE(agree(product(MatMatMult, make("aijcusparse"), mine), product(MatMatMult, reference, plain)));
  EXPECT_TRUE(agree(product(MatTransposeMatMult, converted(plain, MATDENSECUDA), mine),
                    product(MatTransposeMatMult, plain, plain)));

  PetscScalar* array = nullptr;
  call(MatDenseCUDAGetArray(mine, &array));
  user_kernel(default_stream, array, nullptr, 3 * uneven(400), 2);
  call(MatDenseCUDARestoreArray(mine, &array));
  EXPECT_TRUE(agree(columns_of(mine), Values(static_cast<std::size_t>(uneven(400)) * 3, 2)));
}

TEST_F(Stock, PETScMayHaveAStreamOfItsOwn) {
  PetscDeviceContext original = nullptr;
  Owned<PetscDeviceContext, PetscDeviceContextDestroy> other;
  call(PetscDeviceContextGetCurrentContext(&original));
  call(PetscDeviceContextDuplicate(original, other.out()));
  call(PetscDeviceContextSetStreamType(other, PETSC_STREAM_NONBLOCKING));
  call(PetscDeviceContextSetUp(other));
  call(PetscCUDAManagedSynchronize());
  call(PetscDeviceContextSetCurrentContext(other));
  EXPECT_TRUE(agree(take_turns(make("aijcusparse"), VECCUDAMANAGED, start), take_turns(reference, VECSTANDARD, start)));
  EXPECT_TRUE(agree(take_turns(make(MATAIJCUDAMANAGED), VECCUDA, start), take_turns(reference, VECSTANDARD, start)));
  call(PetscCUDAManagedSynchronize());
  call(PetscDeviceContextSetCurrentContext(original));
}
#endif

}  // namespace
}  // namespace conformance
