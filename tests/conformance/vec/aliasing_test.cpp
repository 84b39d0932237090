// Vecs that share an array: slices, subvectors and ghosted local forms.
#include <numeric>

#include "conformance/support/user.hpp"

namespace conformance {
namespace {

constexpr PetscInt n = 1200;

OwnedVec slice_of(Vec whole, PetscInt offset, PetscInt size) {
  OwnedVec slice;
  call(VecCUDAManagedCreateSlice(whole, offset, size, slice.out()));
  return slice;
}

TEST(Slices, OutliveTheirParentAndCopyNothing) {
  OwnedVec whole = ours(Values(n, 1));
  call(VecScale(whole, 2));
  const Activity activity;
  const OwnedVec slice = slice_of(whole, 1, 10);
  call(VecDestroy(whole.out()));
  call(VecShift(slice, 1));
  EXPECT_TRUE(activity.stayed_on_device());
  const OwnedVec same_size = ours(Values(n, 9));
  EXPECT_TRUE(all_equal(slice, 3));
}

TEST(Slices, ShareCachedNormsAndPendingWork) {
  Random random(3);
  Values model(n, 1);
  const OwnedVec whole = ours(model);
  const std::array<std::pair<PetscInt, PetscInt>, 4> ranges{{{0, n}, {1, 700}, {500, 600}, {505, 0}}};
  std::vector<OwnedVec> parts;
  parts.reserve(ranges.size());
  for (const auto& [offset, size] : ranges) parts.push_back(slice_of(whole, offset, size));

  for (int round = 0; round < 200; ++round) {
    const PetscInt k = random.below(5);
    Vec vec = k == 4 ? whole : parts[k];
    const auto first = model.begin() + ranges[k % 4].first;
    const auto last = first + ranges[k % 4].second;
    const PetscScalar value = static_cast<PetscReal>(1 + random.below(9));
    switch (random.below(5)) {
      case 0:
        call(VecShift(vec, value));
        std::for_each(first, last, [&](PetscScalar& entry) { entry += value; });
        break;
      case 1:
        std::fill(first, last, value);
        assign(vec, {first, last});
        break;
      case 2:
        std::fill(first, last, value);
        call(VecSet(vec, value));
        break;
      case 3: EXPECT_EQ(values_of(vec), Values(first, last)) << "round " << round; break;
      default:
        EXPECT_EQ(norm_of(vec), PetscRealPart(std::accumulate(first, last, PetscScalar(0))) * world_size())
            << "round " << round;
    }
  }
}

TEST(Slices, RefuseBadRangesAndOverlappingOperands) {
  const OwnedVec whole = ours(Values(n, 1));
  OwnedVec slice;
  EXPECT_PETSC_ERROR(VecCUDAManagedCreateSlice(whole, 1, world_rank() == 0 ? n : 1, slice.out()),
                     PETSC_ERR_ARG_OUTOFRANGE, "outside");
  EXPECT_PETSC_ERROR(VecCUDAManagedCreateSlice(whole, -1, 1, slice.out()), PETSC_ERR_ARG_OUTOFRANGE, "outside");
  EXPECT_PETSC_ERROR(VecCUDAManagedCreateSlice(whole, 2, PETSC_INT_MAX, slice.out()), PETSC_ERR_ARG_OUTOFRANGE,
                     "outside");
  EXPECT_PETSC_ERROR(VecAXPY(slice_of(whole, 0, 100), 1, slice_of(whole, 50, 100)), PETSC_ERR_ARG_WRONG, "overlaps");
  EXPECT_TRUE(all_equal(whole, 1));
}

TEST(Subvectors, AContiguousOneIsASlice) {
  const OwnedVec whole = ours(Values(n, 1));
  call(VecScale(whole, 2));
  OwnedIS range;
  call(ISCreateStride(PETSC_COMM_WORLD, 100, first_row(whole) + 7, 1, range.out()));
  const Activity activity;
  Vec part = nullptr;
  call(VecGetSubVector(whole, range, &part));
  EXPECT_EQ(activity.launches(), 0U);
  call(VecSet(part, 0));
  call(VecRestoreSubVector(whole, range, &part));
  EXPECT_EQ(norm_of(whole), 2 * (n - 100) * world_size());
  EXPECT_TRUE(activity.stayed_on_device());
}

TEST(Subvectors, OthersAreGatheredOnTheDeviceFromAnyRank) {
  const Values values = Random(4).for_rank().values(n);
  const OwnedVec whole = ours(values);
  const OwnedVec reference = make_vec(VECSTANDARD, values);
  OwnedIS interleaved;
  call(ISCreateStride(PETSC_COMM_WORLD, n / 2, world_rank(), PetscInt{2} * world_size(), interleaved.out()));
  const Activity activity;
  for (Vec vec : {whole.get(), reference.get()}) {
    Vec part = nullptr;
    call(VecGetSubVector(vec, interleaved, &part));
    call(VecScale(part, -2));
    call(VecRestoreSubVector(vec, interleaved, &part));
  }
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  EXPECT_TRUE(agree(whole, reference));
}

class Ghosts : public testing::Test {
 protected:
  Ghosts() {
    Random random = Random(5).for_rank();
    PetscInt size = uneven(n);
    PetscInt global_size = PETSC_DETERMINE;
    call(PetscSplitOwnership(PETSC_COMM_WORLD, &size, &global_size));
    std::generate(ghosts.begin(), ghosts.end(), [&] { return random.below(global_size); });
    call(VecCreateGhost(PETSC_COMM_WORLD, size, global_size, count, ghosts.data(), reference.out()));
    assign(reference, random.values(size));
  }

  static Values local_values(Vec vec) {
    Vec local = nullptr;
    call(VecGhostGetLocalForm(vec, &local));
    Values values = values_of(local);
    call(VecGhostRestoreLocalForm(vec, &local));
    return values;
  }

  static void exercise(Vec vec) {
    const auto update = [vec](InsertMode mode, ScatterMode direction) {
      call(VecGhostUpdateBegin(vec, mode, direction));
      call(VecGhostUpdateEnd(vec, mode, direction));
    };
    update(INSERT_VALUES, SCATTER_FORWARD);
    Vec local = nullptr;
    call(VecGhostGetLocalForm(vec, &local));
    call(VecScale(local, 0.5));
    call(VecGhostRestoreLocalForm(vec, &local));
    update(ADD_VALUES, SCATTER_REVERSE);
    update(ADD_VALUES, SCATTER_FORWARD);
    if (!PetscDefined(USE_COMPLEX)) update(MAX_VALUES, SCATTER_REVERSE);
  }

  static constexpr PetscInt count = 40;
  Indices ghosts = Indices(count);
  OwnedVec reference;
};

TEST_F(Ghosts, UpdateOnTheDeviceAsDoDuplicates) {
  OwnedVec original;
  call(VecCreateGhostCUDAManaged(PETSC_COMM_WORLD, uneven(n), PETSC_DETERMINE, count, ghosts.data(), original.out()));
  const OwnedVec copy = duplicate(original);
  call(VecCopy(reference, original));
  call(VecCopy(original, copy));
  exercise(original);
  const Activity activity;
  exercise(copy);
  EXPECT_TRUE(activity.stayed_on_device());
  exercise(reference);
  EXPECT_TRUE(agree(local_values(original), local_values(reference)));
  EXPECT_TRUE(agree(local_values(copy), local_values(reference)));
  EXPECT_TRUE(agree(Values{norm_of(copy)}, {norm_of(reference)}));
}

TEST_F(Ghosts, SurviveConversion) {
  const OwnedVec vec = duplicate(reference);
  call(VecCopy(reference, vec));
  exercise(vec);
  exercise(reference);
  call(VecCUDAManagedConvert(vec));
  EXPECT_EQ(local_values(vec), local_values(reference));
  const Activity activity;
  exercise(vec);
  EXPECT_THAT(activity.host_operations(), testing::IsEmpty());
  exercise(reference);
  EXPECT_TRUE(agree(local_values(vec), local_values(reference)));
}

TEST_F(Ghosts, MustBeEntriesOfTheVec) {
  OwnedVec vec;
  if (world_rank() == 0) ghosts[3] = 100 * n;
  EXPECT_PETSC_ERROR(VecCreateGhostCUDAManaged(PETSC_COMM_WORLD, n, PETSC_DETERMINE, count, ghosts.data(), vec.out()),
                     PETSC_ERR_ARG_OUTOFRANGE, "ghosts");
}

}  // namespace
}  // namespace conformance
