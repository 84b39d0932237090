// -cudamanaged: which objects become ours, and that the solvers give what PETSc's do.
#include <petsc/private/matimpl.h>
#include <petscdmcomposite.h>
#include <petscdmda.h>
#include <petscdmplex.h>
#include <petscdmstag.h>
#include <numeric>

#include "conformance/support/solving.hpp"
#include "exec/vec_state.hpp"
#include "mat/storage/identity.hpp"

namespace conformance {
namespace {

using OwnedDM = Owned<DM, DMDestroy>;

constexpr PetscInt size = 60;
constexpr const char* takes_all = "-cudamanaged -cudamanaged_min_rows 0 ";

bool is_our_vec(Vec vec) { return VecState::find(vec) != nullptr; }

/// Whether each way of making a Vec of `size` global entries, or local ones where it is sequential, gives ours.
std::vector<bool> vecs_made() {
  std::vector<bool> ours;
  const auto make = [&](const std::function<void(Vec*)>& way) {
    OwnedVec vec;
    way(vec.out());
    ours.push_back(is_our_vec(vec) && is_our_vec(duplicate(vec)));
    EXPECT_EQ(norm_of(vec), 0);
  };
  const PetscInt ghost = 1;
  Values array(size);
  make([](Vec* vec) { call(VecCreateSeq(PETSC_COMM_SELF, size, vec)); });
  make([](Vec* vec) { call(VecCreateMPI(PETSC_COMM_WORLD, PETSC_DECIDE, size, vec)); });
  make([&](Vec* vec) { call(VecCreateGhost(PETSC_COMM_WORLD, PETSC_DECIDE, size, 1, &ghost, vec)); });
  make([&](Vec* vec) { call(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, size, array.data(), vec)); });
  make([](Vec* vec) { call(VecCreateFromOptions(PETSC_COMM_WORLD, nullptr, 1, PETSC_DECIDE, size, vec)); });
  make([](Vec* vec) {
    call(VecCreate(PETSC_COMM_WORLD, vec));
    call(VecSetType(*vec, VECSTANDARD));
    call(VecSetSizes(*vec, PETSC_DECIDE, size));
    call(VecSetType(*vec, VECSTANDARD));
  });
  make([](Vec* vec) {
    call(VecCreate(PETSC_COMM_WORLD, vec));
    call(VecSetSizes(*vec, size / world_size(), PETSC_DETERMINE));
    call(VecSetFromOptions(*vec));
  });
  return ours;
}

/// The same for matrices, each with the Vecs that it makes.
std::vector<bool> mats_made() {
  std::vector<bool> ours;
  const auto make = [&](const std::function<void(Mat*)>& way) {
    OwnedMat mat;
    way(mat.out());
    const OwnedVec x = vecs_for(mat).first;
    for (PetscInt row = mat->rmap->rstart; row < mat->rmap->rend; ++row)
      call(MatSetValue(mat, row, row, 2, INSERT_VALUES));
    assemble(mat);
    ours.push_back(is_ours(mat));
    EXPECT_EQ(is_our_vec(x), is_ours(mat));
    call(MatGetDiagonal(mat, x));
    EXPECT_TRUE(all_equal(x, 2));
  };
  const PetscInt local = size / world_size();
  make([](Mat* mat) { call(MatCreateSeqAIJ(PETSC_COMM_SELF, size, size, 1, nullptr, mat)); });
  make([&](Mat* mat) {
    call(MatCreateAIJ(PETSC_COMM_WORLD, local, local, PETSC_DETERMINE, PETSC_DETERMINE, 1, nullptr, 0, nullptr, mat));
  });
  make([&](Mat* mat) {
    call(MatCreate(PETSC_COMM_WORLD, mat));
    call(MatSetType(*mat, MATAIJ));
    call(MatSetSizes(*mat, local, local, PETSC_DETERMINE, PETSC_DETERMINE));
    call(MatSetUp(*mat));
    call(MatSetType(*mat, MATAIJ));
  });
  make([](Mat* mat) {
    call(MatCreate(PETSC_COMM_WORLD, mat));
    call(MatSetSizes(*mat, PETSC_DECIDE, PETSC_DECIDE, size, size));
    call(MatSetFromOptions(*mat));
    call(MatSetUp(*mat));
  });
  make([](Mat* mat) {
    call(MatCreate(PETSC_COMM_WORLD, mat));
    call(MatSetSizes(*mat, PETSC_DECIDE, PETSC_DECIDE, size, size));
    call(MatSetUp(*mat));
  });
  make([](Mat* mat) {
    std::vector<PetscInt> diagonal(size);
    std::iota(diagonal.begin(), diagonal.end(), 0);
    call(MatCreateSeqAIJFromTriple(PETSC_COMM_SELF, size, size, diagonal.data(), diagonal.data(), Values(size).data(),
                                   mat, size, PETSC_FALSE));
  });
  make([](Mat* mat) {
    OwnedMat term;
    call(MatCreateSeqAIJ(PETSC_COMM_SELF, size, size, 1, nullptr, term.out()));
    for (PetscInt row = 0; row < size; ++row) call(MatSetValue(term, row, row, 1, INSERT_VALUES));
    assemble(term);
    call(MatCreateMPIAIJSumSeqAIJ(PETSC_COMM_WORLD, term, PETSC_DECIDE, PETSC_DECIDE, MAT_INITIAL_MATRIX, mat));
  });
  return ours;
}

void expect_made(const std::string& options, bool vecs, bool mats) {
  SCOPED_TRACE(options);
  const ScopedOptions scope(options);
  EXPECT_THAT(vecs_made(), testing::Each(vecs));
  EXPECT_THAT(mats_made(), testing::Each(mats));
}

TEST(Switch, TakesObjectsFromTheSizeThatItIsGiven) {
  expect_made("", false, false);
  expect_made("-cudamanaged", false, false);
  expect_made("-cudamanaged 0 -cudamanaged_min_rows 0", false, false);
  expect_made(concat("-cudamanaged -cudamanaged_min_rows ", size + 1), false, false);
  expect_made(concat("-cudamanaged -cudamanaged_min_rows ", size), true, true);
}

TEST(Switch, ANamedTypeWins) {
  expect_made(concat(takes_all, "-vec_type standard"), false, true);
  expect_made(concat(takes_all, "-mat_type aij"), true, false);
  const ScopedOptions scope(concat(takes_all, "-a_mat_type aij"));
  for (const std::string prefix : {"a_", "b_"}) {
    OwnedMat mat;
    call(MatCreateAIJ(PETSC_COMM_WORLD, 3, 3, PETSC_DETERMINE, PETSC_DETERMINE, 1, nullptr, 0, nullptr, mat.out()));
    call(MatSetOptionsPrefix(mat, prefix.c_str()));
    call(MatSetFromOptions(mat));
    assemble(mat);
    EXPECT_EQ(is_ours(mat), prefix == "b_");
  }
}

TEST(Switch, AProgramStillFindsTheTypeThatItAskedFor) {
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, 4, 4, stencil(2));
  const auto is_aij = [&] {
    PetscBool found = PETSC_FALSE;
    call(PetscObjectTypeCompareAny(object(mat.get()), &found, MATSEQAIJ, MATMPIAIJ, ""));
    return found;
  };
  EXPECT_FALSE(is_aij());
  const ScopedOptions scope(takes_all);
  EXPECT_TRUE(is_aij());
}

TEST(Switch, KeepsTheLegacyAssembly) {
  const ScopedOptions scope(concat(takes_all, "-vec_assembly_legacy"));
  OwnedVec vec;
  call(VecCreateFromOptions(PETSC_COMM_WORLD, nullptr, 1, 1, PETSC_DETERMINE, vec.out()));
  const OwnedVec copy = duplicate(vec);
  call(VecSetValue(copy, 0, 1, ADD_VALUES));
  call(VecAssemblyBegin(copy));
  call(VecAssemblyEnd(copy));
  EXPECT_EQ(norm_of(copy), world_size());
}

TEST(Attachments, KeepTheRanksTagsInStep) {
  const OwnedVec vec = ours({1});
  if (world_rank() == 0) attach(vec.get(), "note", std::make_unique<int>(1));
  PetscMPIInt tag = 0;
  call(PetscObjectGetNewTag(object(vec.get()), &tag));
  PetscMPIInt least = 0;
  call_mpi(MPI_Allreduce(&tag, &least, 1, MPI_INT, MPI_MIN, PETSC_COMM_WORLD));
  EXPECT_EQ(tag, least);
}

TEST(Switch, TakesTheStockCudaNames) {
  const ScopedOptions scope("-cudamanaged");
  EXPECT_TRUE(is_our_vec(make_vec(VECCUDA, {1, 2})));
  EXPECT_TRUE(is_ours(make_mat(MATAIJCUSPARSE, 4, 4, stencil(2))));
}

TEST(Switch, TakesTheStockCudaConstructors) {
#if defined(PETSC_HAVE_CUDA)
  const ScopedOptions scope("-cudamanaged");
  std::array<OwnedVec, 2> vecs;
  std::array<OwnedMat, 2> mats;
  call(VecCreateSeqCUDA(PETSC_COMM_SELF, 4, vecs[0].out()));
  call(VecCreateMPICUDA(PETSC_COMM_WORLD, 4, PETSC_DETERMINE, vecs[1].out()));
  call(MatCreateSeqAIJCUSPARSE(PETSC_COMM_SELF, 4, 4, 1, nullptr, mats[0].out()));
  call(MatCreateAIJCUSPARSE(PETSC_COMM_WORLD, 4, 4, PETSC_DETERMINE, PETSC_DETERMINE, 1, nullptr, 0, nullptr,
                            mats[1].out()));
  for (const std::size_t k : {0, 1}) {
    EXPECT_TRUE(is_our_vec(vecs[k]) && all_equal(vecs[k], 0));
    for (PetscInt row = mats[k]->rmap->rstart; row < mats[k]->rmap->rend; ++row)
      call(MatSetValue(mats[k], row, row, 2, INSERT_VALUES));
    assemble(mats[k]);
    call(MatGetRowSum(mats[k], vecs[k]));
    EXPECT_TRUE(is_ours(mats[k]) && all_equal(vecs[k], 2));
  }
#else
  GTEST_SKIP() << "Needs a CUDA build of PETSc";
#endif
}

TEST(Switch, TakesAMatrixThatIsJoinedFromItsParts) {
  for (const char* options : {takes_all, "-cudamanaged -cudamanaged_min_rows 5"}) {
    const ScopedOptions scope(options);
    const PetscInt columns = 4 * world_size();
    std::array<Mat, 2> parts{};
    call(MatCreateSeqAIJ(PETSC_COMM_SELF, 4, 4, 1, nullptr, parts.data()));
    call(MatCreateSeqAIJ(PETSC_COMM_SELF, 4, columns, 1, nullptr, &parts[1]));
    for (PetscInt row = 0; row < 4; ++row) call(MatSetValue(parts[0], row, row, 2, INSERT_VALUES));
    for (Mat part : parts) assemble(part);
    OwnedMat mat;
    call(MatCreateMPIAIJWithSeqAIJ(PETSC_COMM_WORLD, columns, columns, parts[0], parts[1], nullptr, mat.out()));
    EXPECT_EQ(is_ours(mat), options == takes_all || columns >= 5);
    const auto [x, y] = vecs_for(mat);
    call(VecSet(x, 3));
    call(MatMult(mat, x, y));
    EXPECT_TRUE(all_equal(y, 6));
  }
}

TEST(Switch, TakesBlockedAndDenseMatrices) {
  const ScopedOptions scope(takes_all);
  EXPECT_TRUE(is_ours(make_blocked(MATBAIJ, 3, 4, 4, stencil(2))));
  OwnedMat dense;
  call(MatCreateDense(PETSC_COMM_WORLD, 4, PETSC_DECIDE, PETSC_DETERMINE, 3, nullptr, dense.out()));
  EXPECT_TRUE(names_our_type(object(dense.get())->type_name));
  EXPECT_TRUE(names_our_type(object(make_dense(MATDENSE, 4, 3).get())->type_name));
}

TEST(Switch, LeavesOtherFormatsAndTheUsersArrays) {
  const ScopedOptions scope(takes_all);
  EXPECT_FALSE(names_our_type(object(make_mat(MATSBAIJ, 4, 4, scattered(0)).get())->type_name));
  Values entries(4);
  OwnedMat dense;
  call(MatCreateSeqDense(PETSC_COMM_SELF, 2, 2, entries.data(), dense.out()));
  EXPECT_TRUE(has_type(dense.get(), MATSEQDENSE));
  Indices starts{0, 1};
  Indices columns{0};
  Values values{1};
  OwnedMat mat;
  call(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 1, 1, starts.data(), columns.data(), values.data(), mat.out()));
  call(MatConvert(mat, MATAIJ, MAT_INPLACE_MATRIX, mat.out()));
  const auto [x, y] = vecs_for(mat);
  for (const PetscReal value : {2, 3}) {
    values[0] = value;
    call(MatMult(mat, x, y));
    EXPECT_TRUE(all_equal(y, value * values_of(x)[0]));
  }
}

OwnedDM line(PetscInt points, PetscInt unknowns = 1) {
  OwnedDM dm;
  call(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, points, unknowns, 1, nullptr, dm.out()));
  call(DMSetOptionsPrefix(dm, "line_"));
  call(DMSetFromOptions(dm));
  call(DMSetUp(dm));
  return dm;
}

std::vector<OwnedDM> every_kind_of_dm() {
  std::vector<OwnedDM> dms(4);
  dms[0] = line(size);
  call(DMStagCreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, size, 1, 1, DMSTAG_STENCIL_BOX, 1, nullptr, dms[1].out()));
  call(DMSetUp(dms[1]));
  call(DMCompositeCreate(PETSC_COMM_WORLD, dms[2].out()));
  for (int part = 0; part < 2; ++part) call(DMCompositeAddDM(dms[2], line(size)));
  const ScopedOptions mesh("-dm_plex_simplex 0 -dm_plex_box_faces 8,8");
  call(DMPlexCreate(PETSC_COMM_WORLD, dms[3].out()));
  call(DMSetFromOptions(dms[3]));
  Owned<PetscFE, PetscFEDestroy> element;
  call(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 1, PETSC_DETERMINE, element.out()));
  call(DMSetField(dms[3], 0, nullptr, object(element.get())));
  call(DMCreateDS(dms[3]));
  return dms;
}

TEST(Switch, TakesEveryKindOfDM) {
  for (const PetscInt least : {size / 2, 100 * size}) {
    const ScopedOptions scope(concat("-cudamanaged -cudamanaged_min_rows ", least));
    for (const OwnedDM& dm : every_kind_of_dm()) {
      SCOPED_TRACE(object(dm.get())->type_name);
      OwnedVec global;
      OwnedVec local;
      OwnedMat mat;
      call(DMCreateMatrix(dm, mat.out()));
      call(DMCreateGlobalVector(dm, global.out()));
      call(DMCreateLocalVector(dm, local.out()));
      EXPECT_THAT((std::vector{is_ours(mat), is_our_vec(global), is_our_vec(local)}), testing::Each(least < size));
    }
  }
}

TEST(Switch, LeavesCoordinatesOnTheHost) {
  const ScopedOptions scope(takes_all);
  const OwnedDM dm = line(size);
  Vec coordinates = nullptr;
  call(DMDASetUniformCoordinates(dm, 0, 1, 0, 1, 0, 1));
  call(DMGetCoordinates(dm, &coordinates));
  EXPECT_FALSE(is_our_vec(coordinates));
}

TEST(Switch, LeavesADMItsNamedTypesAndMatIS) {
  const ScopedOptions scope(concat(takes_all, "-line_dm_vec_type standard -line_dm_mat_type is"));
  const OwnedDM dm = line(size);
  OwnedVec global;
  OwnedMat mat;
  call(DMCreateGlobalVector(dm, global.out()));
  call(DMCreateMatrix(dm, mat.out()));
  EXPECT_FALSE(is_our_vec(global));
  EXPECT_TRUE(has_type(mat.get(), MATIS));
}

TEST(Switch, CoarseLevelsFollowTheFineOne) {
  const auto run = [](const std::string& options) {
    const ScopedOptions scope(options);
    const OwnedDM dm = line(129, 2);
    OwnedMat mat;
    call(DMCreateMatrix(dm, mat.out()));
    call(MatSetRandom(mat, nullptr));
    call(MatShift(mat, 10));
    const Solver solver(mat,
                        options +
                            " -ksp_type bcgs -pc_type mg -pc_mg_levels 4 -pc_mg_galerkin -mg_levels_pc_type jacobi"
                            " -mg_coarse_pc_type bjacobi",
                        dm);
    for (int round = 0; round < 3; ++round) {
      const Activity activity;
      call(MatShift(mat, 1));
      solver.solve();
      if (round == 2 && !options.empty()) EXPECT_TRUE(activity.stayed_on_device());
    }
    EXPECT_EQ(is_ours(mat), !options.empty());
    return solver.outcome();
  };
  EXPECT_TRUE(agree(run("-cudamanaged -cudamanaged_min_rows 200"), run("")));
}

std::string view_of(KSP ksp) {
  const ScratchFile file;
  call(KSPView(ksp, file.open_text()));
  return file.contents();
}

TEST(Switch, FusesSolversUnderTheirOwnNames) {
  for (const std::string type : {KSPCG, KSPBCGS, KSPGMRES, KSPCHEBYSHEV}) {
    SCOPED_TRACE(type);
    const auto run = [&](const std::string& options, bool fuses) {
      const ScopedOptions scope(options);
      const OwnedMat mat = make_mat(MATAIJ, uneven(size), uneven(size), stencil(6), Symmetry::symmetric);
      const Solver solver(mat, concat(options, " -pc_type jacobi -ksp_type ", type,
                                      type == KSPCHEBYSHEV ? " -ksp_norm_type none -ksp_max_it 4" : ""));
      solver.solve();
      EXPECT_TRUE(has_type(solver.ksp.get(), type.c_str()));
      const std::string view = view_of(solver.ksp);
      const std::size_t line = view.rfind("fused: ");  // An earlier one is an estimator's.
      EXPECT_EQ(line != std::string::npos, fuses);
      const bool is_left =
          fuses && type == KSPCHEBYSHEV && world_size() == 1 && context().options.spmv == SpmvRequest::cusparse;
      EXPECT_EQ(view.find("PETSc's own solver", line) != std::string::npos, is_left);
      return solver.outcome();
    };
    const Outcome expected = run("", false);
    EXPECT_TRUE(agree(run(takes_all, true), expected));
    const Outcome small = run("-cudamanaged", false);
    EXPECT_EQ(small.history, expected.history);
    EXPECT_EQ(small.solution, expected.solution);
  }
}

TEST(MixedSolves, AreReportedOnce) {
  for (const bool matrix_is_ours : {true, false}) {
    context().has_warned_of_mixed_types = false;
    const OwnedMat mat = make_mat(matrix_is_ours ? MATAIJCUDAMANAGED : MATAIJ, 9, 9, stencil(3));
    Solver solver(mat, "-pc_type none");
    const auto warning = [&] {
      testing::internal::CaptureStderr();
      solver.solve();
      return testing::internal::GetCapturedStderr();
    };
    EXPECT_EQ(warning(), "");
    solver.b = make_vec(matrix_is_ours ? VECSTANDARD : VECCUDAMANAGED, Values(9, 1));
    const char* const remedy = matrix_is_ours ? "-vec_type cudamanaged" : "the type aijcudamanaged";
    EXPECT_EQ(warning().find(remedy) != std::string::npos, world_rank() == 0);
    EXPECT_EQ(warning(), "");
  }
}

}  // namespace

}  // namespace conformance
