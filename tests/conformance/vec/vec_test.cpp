#include <petsc/private/vecimpl.h>
#include <petscdmda.h>

#include "conformance/support/user.hpp"

namespace conformance {
namespace {

using testing::EndsWith;

constexpr PetscReal nan = std::numeric_limits<PetscReal>::quiet_NaN();
constexpr PetscReal infinity = std::numeric_limits<PetscReal>::infinity();

std::string type_of(Vec vec) { return object(vec)->type_name; }

TEST(Vec, FollowsPrefixedAndDMOptions) {
  const ScopedOptions options("-flow_vec_type cudamanaged -dm_vec_type cudamanaged -dm_mat_type aijcudamanaged");
  OwnedVec vec;
  call(VecCreate(PETSC_COMM_WORLD, vec.out()));
  call(VecSetOptionsPrefix(vec, "flow_"));
  call(VecSetFromOptions(vec));
  call(VecSetSizes(vec, 4, PETSC_DETERMINE));
  EXPECT_EQ(type_of(vec), world_size() == 1 ? VECSEQCUDAMANAGED : VECMPICUDAMANAGED);

  Owned<DM, DMDestroy> grid;
  call(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 12, 1, 1, nullptr, grid.out()));
  call(DMSetFromOptions(grid));
  call(DMSetUp(grid));
  OwnedVec global;
  OwnedVec local;
  OwnedMat matrix;
  call(DMCreateGlobalVector(grid, global.out()));
  call(DMCreateLocalVector(grid, local.out()));
  call(DMCreateMatrix(grid, matrix.out()));
  EXPECT_THAT(type_of(global), EndsWith(VECCUDAMANAGED));
  EXPECT_THAT(type_of(local), EndsWith(VECCUDAMANAGED));
  EXPECT_THAT(object(matrix.get())->type_name, EndsWith(MATAIJCUDAMANAGED));
}

TEST(Vec, TakesOneAlignedArrayThatStartsAtZero) {
  const Counters::Count before = counters().bytes_in_use;
  for (int round = 0; round < 2; ++round) {  // The second gets the first one's memory.
    OwnedVec vec;
    call(VecCreateCUDAManaged(PETSC_COMM_WORLD, 4096, PETSC_DETERMINE, vec.out()));
    EXPECT_EQ(counters().bytes_in_use - before, 4096 * sizeof(PetscScalar));
    EXPECT_TRUE(all_equal(vec, 0));
    call(VecSet(vec, nan));
    PetscScalar* on_device = nullptr;
    PetscScalar* on_host = nullptr;
    call(VecCUDAManagedGetArray(vec, &on_device));
    call(VecCUDAManagedRestoreArray(vec, nullptr));
    call(VecGetArray(vec, &on_host));
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(on_device) % 256, 0U);
    EXPECT_EQ(on_host == on_device, device().shared_kind() != MemoryKind::device);
    call(VecRestoreArray(vec, &on_host));
    if (device().one_address() && (device().platform.is_gpu || !PetscDefined(HAVE_CUDA))) {
      EXPECT_EQ(vec->offloadmask, PETSC_OFFLOAD_BOTH);
    }
  }
}

TEST(Vec, ArithmeticAndReductionsTakeOneLaunchEach) {
  const OwnedVec x = ours(Values(3000, 1));
  const OwnedVec y = duplicate(x);
  const OwnedVec z = duplicate(x);
  std::array<Vec, 2> both{x, y};
  std::array<PetscScalar, 2> numbers{2, 3};
  PetscReal real = 0;
  PetscInt index = 0;
  call(VecScale(x, 2));
  const std::function<PetscErrorCode()> calls[] = {
      [&] { return VecCopy(x, y); },
      [&] { return VecAYPX(y, 2, x); },
      [&] { return VecWAXPY(z, 2, x, y); },
      [&] { return VecAXPBYPCZ(z, 2, 3, 4, x, y); },
      [&] { return VecMAXPBY(z, 2, numbers.data(), 2, both.data()); },
      [&] { return VecMDot(z, 2, both.data(), numbers.data()); },
      [&] { return VecDotNorm2(x, y, numbers.data(), &real); },
      [&] { return VecNorm(z, NORM_2, &real); },
      [&] { return VecMin(z, &index, &real); },
      [&] { return VecSum(z, numbers.data()); },
      [&] { return VecExp(x); },
  };
  for (const auto& operation : calls) {
    const Activity activity;
    call(operation());
    EXPECT_EQ(activity.launches(), 1U) << "call " << &operation - calls;
    EXPECT_TRUE(activity.stayed_on_device());
  }
}

TEST(Vec, LongReductionsAreRightAndRepeatExactly) {
  const Values values = Random(1).values(device().platform.is_gpu ? 3'000'017 : 50'021);
  const OwnedVec x = ours(values);
  const OwnedVec reference = make_vec(VECSTANDARD, values);
  for (const PetscInt count : {1, 3, 7, 12, 31}) {
    Values expected(count);
    Values first(count);
    Values again(count);
    call(VecMDot(reference, count, std::vector<Vec>(count, reference).data(), expected.data()));
    call(VecMDot(x, count, std::vector<Vec>(count, x).data(), first.data()));
    call(VecMDot(x, count, std::vector<Vec>(count, x).data(), again.data()));
    EXPECT_TRUE(agree(first, expected, 100));
    EXPECT_EQ(first, again);
  }
}

TEST(Vec, ExtremesNameTheFirstOfEquals) {
  Values values(9000, 2);
  values[8000] = values[700] = 5;
  values[8999] = values[4100] = -1;
  const OwnedVec x = ours(values);
  PetscInt index = 0;
  PetscReal value = 0;
  call(VecMax(x, &index, &value));
  EXPECT_EQ(index, 700);
  call(VecMin(x, &index, &value));
  EXPECT_EQ(index, 4100);
  EXPECT_EQ(value, -1);
}

TEST(Vec, NanAndInfinityBehaveAsInStandard) {
  if (PetscDefined(USE_COMPLEX)) GTEST_SKIP() << "Complex infinities depend on the compiler";
  const Values odd{3, nan, infinity, -infinity, 0, -0.0, 0, -2};
  const Values plain{1, 2, 0, 4, 0, 6, 7, nan};
  const std::function<PetscErrorCode(Vec, Vec, PetscReal*)> calls[] = {
      [](Vec x, Vec, PetscReal*) { return VecScale(x, 0); },
      [](Vec x, Vec y, PetscReal*) { return VecAXPBY(x, 2, 0, y); },
      [](Vec x, Vec y, PetscReal*) { return VecAYPX(x, 0, y); },
      [](Vec x, Vec y, PetscReal*) { return VecAXPY(y, 0, x); },
      [](Vec x, Vec y, PetscReal*) { return VecPointwiseDivide(x, x, y); },
      [](Vec x, Vec y, PetscReal*) { return VecPointwiseMax(x, x, y); },
      [](Vec x, Vec y, PetscReal*) { return VecPointwiseMin(x, x, y); },
      [](Vec x, Vec, PetscReal*) { return VecReciprocal(x); },
      [](Vec x, Vec, PetscReal*) { return VecLog(x); },
      [](Vec x, Vec, PetscReal* result) { return VecNorm(x, NORM_2, result); },
      [](Vec x, Vec, PetscReal* result) { return VecNorm(x, NORM_INFINITY, result); },
      [](Vec x, Vec, PetscReal* result) { return VecMax(x, nullptr, result); },
      [](Vec, Vec y, PetscReal* result) { return VecMin(y, nullptr, result); },
  };
  for (const auto& operation : calls) {
    const auto outcome = [&](const char* type) {
      const OwnedVec x = make_vec(type, odd);
      const OwnedVec y = make_vec(type, plain);
      PetscReal result = 0;
      call(operation(x, y, &result));
      Values all = values_of(x);
      for (const PetscScalar value : values_of(y)) all.push_back(value);
      all.emplace_back(result);
      return all;
    };
    EXPECT_TRUE(agree(outcome(VECCUDAMANAGED), outcome(VECSTANDARD))) << "call " << &operation - calls;
  }
}

TEST(Vec, KeepsItsValuesWhenRetypedEitherWay) {
  const OwnedVec x = make_vec(VECSTANDARD, Values(uneven(600), 1));
  call(VecSetType(x, VECCUDAMANAGED));
  const Activity activity;
  call(VecShift(x, 1));
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  call(VecSetType(x, VECSTANDARD));
  call(VecShift(x, 1));
  EXPECT_TRUE(all_equal(x, 3));
  call(VecCUDAManagedConvert(x));
  call(VecShift(x, 1));
  EXPECT_THAT(type_of(x), EndsWith(VECCUDAMANAGED));
  EXPECT_TRUE(all_equal(x, 4));
}

TEST(Vec, ReplacesItsArrayWithWorkPending) {
  const OwnedVec x = ours(Values(600, 1));
  const OwnedVec y = duplicate(x);
  keep_device_busy();
  call(VecAXPY(y, 1, x));
  PetscScalar* array = nullptr;
  call(PetscCalloc1(600, &array));
  call(VecReplaceArray(x, array));
  call(VecAXPY(x, 2, y));
  EXPECT_EQ(array[599], PetscScalar(2));
}

TEST(Vec, WritesAndReadsStandardFiles) {
  const Values values = Random(2).for_rank().values(uneven(900));
  const ScratchFile mine;
  const ScratchFile theirs;
  const OwnedVec x = ours(values);
  const OwnedVec reference = make_vec(VECSTANDARD, values);
  call(VecScale(x, 2));
  call(VecScale(reference, 2));
  call(VecView(x, mine.open(FILE_MODE_WRITE)));
  call(VecView(reference, theirs.open(FILE_MODE_WRITE)));
  EXPECT_TRUE(mine.contents() == theirs.contents());
  call(VecSet(x, 7));
  call(VecLoad(x, theirs.open(FILE_MODE_READ)));
  EXPECT_TRUE(agree(x, reference));
  if (world_size() > 1) return;
  theirs.truncate();
  EXPECT_PETSC_ERROR(VecLoad(x, theirs.open(FILE_MODE_READ)), PETSC_ERR_FILE_READ, "");
}

TEST(Vec, DuplicatesComeFromThePool) {
  const OwnedVec x = ours(Values(5000));
  duplicate(x);
  const Activity activity;
  for (int round = 0; round < 100; ++round) duplicate(x);
  EXPECT_TRUE(activity.stayed_on_device());
}

TEST(Vec, RefusesImpossibleSizes) {
  OwnedVec vec;
  EXPECT_PETSC_ERROR(VecCreateCUDAManaged(PETSC_COMM_SELF, -5, PETSC_DETERMINE, vec.out()), PETSC_ERR_ARG_OUTOFRANGE,
                     "negative");
  const Activity activity;
  if (PetscDefined(USE_64BIT_INDICES)) {
    EXPECT_PETSC_ERROR(VecCreateCUDAManaged(PETSC_COMM_SELF, PETSC_INT_MAX / 2, PETSC_DETERMINE, vec.out()),
                       PETSC_ERR_ARG_OUTOFRANGE, "overflows");
  } else if (world_size() > 1) {
    const ErrorCatcher catcher;
    EXPECT_NE(VecCreateCUDAManaged(PETSC_COMM_WORLD, PETSC_INT_MAX - 1, PETSC_DETERMINE, vec.out()), PETSC_SUCCESS);
  }
  EXPECT_EQ(activity.allocations(), 0U);
}

TEST(Vec, LogsItsFlops) {
  const OwnedVec x = ours(Values(100, 1));
  const OwnedVec y = duplicate(x);
  PetscLogDouble before = 0;
  PetscLogDouble after = 0;
  call(PetscGetFlops(&before));
  call(VecAXPY(y, 2, x));
  call(PetscGetFlops(&after));
  EXPECT_EQ(after - before, 200 * PETSC_FLOPS_PER_OP);
}

}  // namespace
}  // namespace conformance
