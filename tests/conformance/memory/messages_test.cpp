// PETSc's own messages from and to our arrays. support/watched_mpi.cpp sees that MPI gets no managed memory.
#include <gtest/gtest-spi.h>
#include <petscdmstag.h>
#include <petscsf.h>

#include "conformance/support/matrices.hpp"

namespace conformance {
namespace {

class Messages : public testing::Test {
 protected:
  void SetUp() override {
    if (world_size() == 1) GTEST_SKIP() << "Needs several ranks";
  }

  /// With values that were last written on the device.
  static OwnedVec doubled(const char* type) {
    OwnedVec vec = make_vec(type, Random(1).for_rank().values(uneven(3000)));
    call(VecScale(vec, 2));
    return vec;
  }
};

TEST_F(Messages, TheWatchSeesManagedMemory) {
  if (!sim() || device().settings.kind != MemoryKind::managed) GTEST_SKIP() << "Needs simulated managed memory";
  const OwnedVec vec = ours({1});
  PetscScalar* array = nullptr;
  call(VecGetArray(vec, &array));
  EXPECT_NONFATAL_FAILURE(MPI_Send(array, 1, MPIU_SCALAR, MPI_PROC_NULL, 0, PETSC_COMM_WORLD), "managed memory");
  call(VecRestoreArray(vec, &array));
}

TEST_F(Messages, AVecIsViewedAndLoaded) {
  const OwnedVec vec = doubled(VECCUDAMANAGED);
  const OwnedVec loaded = duplicate(vec);
  const ScratchFile file;
  call(VecView(vec, file.open_text()));
  call(VecView(vec, file.open(FILE_MODE_WRITE)));
  call(VecLoad(loaded, file.open(FILE_MODE_READ)));
  EXPECT_TRUE(agree(loaded, doubled(VECSTANDARD)));
}

TEST_F(Messages, ScattersToZeroAndToAllGoBothWays) {
  for (const auto create : {VecScatterCreateToZero, VecScatterCreateToAll}) {
    const auto run = [&](const char* type) {
      const OwnedVec vec = doubled(type);
      Owned<VecScatter, VecScatterDestroy> scatter;
      OwnedVec whole;
      call(create(vec, scatter.out(), whole.out()));
      call(VecScatterBegin(scatter, vec, whole, INSERT_VALUES, SCATTER_FORWARD));
      call(VecScatterEnd(scatter, vec, whole, INSERT_VALUES, SCATTER_FORWARD));
      call(VecShift(whole, 1));
      for (const InsertMode mode : {INSERT_VALUES, ADD_VALUES}) {
        call(VecScatterBegin(scatter, whole, vec, mode, SCATTER_REVERSE));
        call(VecScatterEnd(scatter, whole, vec, mode, SCATTER_REVERSE));
      }
      return values_of(vec);
    };
    EXPECT_TRUE(agree(run(VECCUDAMANAGED), run(VECSTANDARD)));
  }
}

TEST_F(Messages, ALocalVecGetsItsGhostsFromAnother) {
  Owned<DM, DMDestroy> line;
  call(DMStagCreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, 64, 1, 1, DMSTAG_STENCIL_BOX, 1, nullptr, line.out()));
  call(DMSetVecType(line, VECCUDAMANAGED));
  call(DMSetUp(line));
  OwnedVec global;
  OwnedVec local;
  call(DMCreateGlobalVector(line, global.out()));
  call(DMCreateLocalVector(line, local.out()));
  const OwnedVec copy = duplicate(local);
  assign(global, Random(3).for_rank().values(local_size(global)));
  call(DMGlobalToLocal(line, global, INSERT_VALUES, local));
  call(DMLocalToLocalBegin(line, local, INSERT_VALUES, copy));
  call(DMLocalToLocalEnd(line, local, INSERT_VALUES, copy));
  EXPECT_TRUE(agree(copy, local));
}

/// As DMPlex does it, with runs of entries that need no packing.
TEST_F(Messages, AStarForestTakesTheArrays) {
  const auto run = [](const char* type) {
    constexpr PetscInt size = 500;
    const OwnedVec roots = make_vec(type, Random(2).for_rank().values(size));
    const OwnedVec leaves = duplicate(roots);
    call(VecScale(roots, 3));
    std::vector<PetscSFNode> remote(size);
    for (PetscInt k = 0; k < size; ++k) remote[k] = {(world_rank() + 1) % world_size(), k};
    OwnedSF forest;
    call(PetscSFCreate(PETSC_COMM_WORLD, forest.out()));
    call(PetscSFSetGraph(forest, size, size, nullptr, PETSC_COPY_VALUES, remote.data(), PETSC_COPY_VALUES));
    PetscScalar* from = nullptr;
    PetscScalar* to = nullptr;
    call(VecGetArray(roots, &from));
    call(VecGetArray(leaves, &to));
    call(PetscSFBcastBegin(forest, MPIU_SCALAR, from, to, MPI_REPLACE));
    call(PetscSFBcastEnd(forest, MPIU_SCALAR, from, to, MPI_REPLACE));
    call(PetscSFReduceBegin(forest, MPIU_SCALAR, to, from, MPIU_SUM));
    call(PetscSFReduceEnd(forest, MPIU_SCALAR, to, from, MPIU_SUM));
    call(VecRestoreArray(roots, &from));
    call(VecRestoreArray(leaves, &to));
    call(VecAXPY(roots, 1, leaves));
    return values_of(roots);
  };
  EXPECT_TRUE(agree(run(VECCUDAMANAGED), run(VECSTANDARD)));
}

}  // namespace
}  // namespace conformance
