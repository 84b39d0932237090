// Ghosted Vecs on the user's arrays.
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

constexpr PetscInt own_blocks = 4;

/// The first and the last block of all.
Indices ghosts() { return {own_blocks * world_size() - 1, 0}; }

void update_both_ways(Vec vec) {
  call(VecGhostUpdateBegin(vec, ADD_VALUES, SCATTER_REVERSE));
  call(VecGhostUpdateEnd(vec, ADD_VALUES, SCATTER_REVERSE));
  call(VecScale(vec, 2));
  call(VecGhostUpdateBegin(vec, INSERT_VALUES, SCATTER_FORWARD));
  call(VecGhostUpdateEnd(vec, INSERT_VALUES, SCATTER_FORWARD));
}

TEST(GhostedLending, UpdatesTheUsersArrayInAnyMemory) {
  for (const PetscInt block : {1, 3}) {
    const PetscInt size = block * own_blocks;
    const Values start = Random(4).for_rank().values(size + 2 * block);
    Values expected(start.begin(), start.end());
    OwnedVec reference;
    call(VecCreateGhostBlockWithArray(PETSC_COMM_WORLD, block, size, PETSC_DETERMINE, 2, ghosts().data(),
                                      expected.data(), reference.out()));
    update_both_ways(reference);
    for (const Place& place : all_places()) {
      const UserArray array(place, start);
      OwnedVec vec;
      call(block == 1 ? VecCreateGhostCUDAManagedWithArray(PETSC_COMM_WORLD, size, PETSC_DETERMINE, 2, ghosts().data(),
                                                           array.data(), vec.out())
                      : VecCreateGhostBlockCUDAManagedWithArray(PETSC_COMM_WORLD, block, size, PETSC_DETERMINE, 2,
                                                                ghosts().data(), array.data(), vec.out()));
      update_both_ways(vec);
      EXPECT_TRUE(agree(array.read(), expected)) << name_of(place);
      EXPECT_EQ(norm_of(duplicate(vec)), 0);
    }
  }
}

TEST(GhostedLending, TakesItsArrayLater) {
  OwnedVec vec;
  call(VecCreateGhostCUDAManagedWithArray(PETSC_COMM_WORLD, own_blocks, PETSC_DETERMINE, 2, ghosts().data(), nullptr,
                                          vec.out()));
  const UserArray array(MemoryKind::pinned, Values(own_blocks + 2, 1));
  call(VecPlaceArray(vec, array.data()));
  update_both_ways(vec);
  EXPECT_EQ(array.read().back(), PetscScalar(2 * (1 + world_size())));
  call(VecResetArray(vec));
}

TEST(GhostedLending, RefusesBadSizesOnEveryRank) {
  const UserArray array(Place(), Values(20));
  Vec vec = nullptr;
  const auto create = [&](PetscInt block, PetscInt size, PetscInt total, PetscInt ghost) {
    return VecCreateGhostBlockCUDAManagedWithArray(PETSC_COMM_WORLD, block, size, total, 1, &ghost, array.data(), &vec);
  };
  const bool is_last = world_rank() == world_size() - 1;
  EXPECT_PETSC_ERROR(create(2, is_last ? 5 : 4, PETSC_DETERMINE, 0), PETSC_ERR_ARG_OUTOFRANGE,
                     "multiple of the block size");
  EXPECT_PETSC_ERROR(create(0, 4, PETSC_DETERMINE, 0), PETSC_ERR_ARG_OUTOFRANGE, "must be positive");
  EXPECT_PETSC_ERROR(create(2, 4, 2, 0), PETSC_ERR_ARG_SIZ, "not the global size");
  EXPECT_PETSC_ERROR(create(2, 4, PETSC_DETERMINE, is_last ? 2 * world_size() : 0), PETSC_ERR_ARG_OUTOFRANGE,
                     "entries or blocks");
  EXPECT_EQ(vec, nullptr);
}

}  // namespace

}  // namespace conformance
