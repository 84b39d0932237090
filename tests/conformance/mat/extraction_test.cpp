// Matrices that follow another's values: submatrices, transposes, copies, stored values and MAIJ.
#include <petsc/private/matimpl.h>

#include <numeric>

#include "conformance/support/matrices.hpp"

namespace conformance {
namespace {

OwnedMat source(const char* type) { return make_mat(type, uneven(40), uneven(40), scattered(9)); }

/// Changes each entry by another factor.
void change(Mat mat, Vec factors) { call(MatDiagonalScale(mat, factors, factors)); }

OwnedIS index_set(MPI_Comm comm, const Indices& indices) {
  OwnedIS set;
  call(ISCreateGeneral(comm, static_cast<PetscInt>(indices.size()), indices.data(), PETSC_COPY_VALUES, set.out()));
  return set;
}

/// `count` distinct indices from anywhere, in no order. No two ranks get the same ones.
Indices any_indices(Mat mat, unsigned seed, PetscInt count) {
  Indices all(mat->rmap->N);
  std::iota(all.begin(), all.end(), 0);
  std::shuffle(all.begin(), all.end(), std::mt19937(seed));
  return {all.begin() + PetscInt64{count} * world_rank(), all.begin() + PetscInt64{count} * (world_rank() + 1)};
}

/// Runs `derive` four times on changing values, the last on the device alone, and compares what it keeps with AIJ's.
template <class Derive>
void expect_to_follow(const Derive& derive) {
  const auto run = [&](const char* type) {
    const OwnedMat mat = source(type);
    const OwnedVec factors = vecs_for(mat).first;
    Derive copy = derive;
    OwnedMat result;
    for (int round = 0; round < 4; ++round) {
      const Activity activity;
      change(mat, factors);
      copy(mat, result);
      if (round == 3 && std::string_view(type) != MATAIJ) EXPECT_TRUE(activity.stayed_on_device());
    }
    return result;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

MatReuse reuse_of(Mat result) { return result ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX; }

TEST(Extraction, ASubmatrixFollows) {
  for (const bool own_rows : {true, false}) {
    expect_to_follow([&](Mat mat, OwnedMat& result) {
      OwnedIS rows;
      call(ISCreateStride(PETSC_COMM_WORLD, mat->rmap->n / 2, mat->rmap->rstart, 2, rows.out()));
      const OwnedIS columns = index_set(PETSC_COMM_WORLD, any_indices(mat, 1, 11));
      if (!own_rows) rows = index_set(PETSC_COMM_WORLD, any_indices(mat, 2, 7));
      call(MatCreateSubMatrix(mat, rows, own_rows ? rows : columns, reuse_of(result), result.out()));
    });
  }
}

TEST(Extraction, ATransposeFollows) {
  expect_to_follow([](Mat mat, OwnedMat& result) { call(MatTranspose(mat, reuse_of(result), result.out())); });
}

TEST(Extraction, ADuplicateIsMadeOnTheDevice) {
  for (const MatDuplicateOption option : {MAT_COPY_VALUES, MAT_DO_NOT_COPY_VALUES}) {
    expect_to_follow([&](Mat mat, OwnedMat& result) {
      result = {};
      call(MatDuplicate(mat, option, result.out()));
      call(MatAXPY(result, 2, mat, SAME_NONZERO_PATTERN));
    });
  }
}

TEST(Extraction, SumsGoIntoAFixedLargerPattern) {
  expect_to_follow([other = std::shared_ptr<OwnedMat>()](Mat mat, OwnedMat& result) mutable {
    if (!result) {
      other = std::make_shared<OwnedMat>(make_mat(object(mat)->type_name, uneven(40), uneven(40), stencil(5)));
      call(MatDuplicate(mat, MAT_COPY_VALUES, result.out()));
      call(MatAXPY(result, 1, *other, DIFFERENT_NONZERO_PATTERN));
    }
    call(MatCopy(mat, result, DIFFERENT_NONZERO_PATTERN));
    call(MatAXPY(result, 3, *other, DIFFERENT_NONZERO_PATTERN));
  });
}

TEST(Extraction, StoredValuesAndEmptyAssembliesStayOnTheDevice) {
  expect_to_follow([](Mat mat, OwnedMat& result) {
    call(MatSetOption(mat, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
    call(MatStoreValues(mat));
    call(MatScale(mat, 7));
    assemble(mat);
    call(MatRetrieveValues(mat));
    assemble(mat);
    call(MatScale(mat, 0.5));
    result = OwnedMat::share(mat);
  });
}

TEST(Extraction, StoredValuesOutliveOurType) {
  const auto run = [](const char* type) {
    OwnedMat mat = source(type);
    call(MatSetOption(mat, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
    for (const PetscReal factor : {2, 3}) {
      call(MatStoreValues(mat));
      call(MatScale(mat, factor));
    }
    call(MatSetType(mat, MATAIJ));
    call(MatRetrieveValues(mat));
    return entries_of(mat);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(Extraction, AMAIJMatrixFollowsItsInnerOne) {
  const auto run = [](const char* type) {
    const OwnedMat inner = make_mat(type, uneven(20), uneven(9), scattered(3));
    const auto [right, left] = vecs_for(inner);
    OwnedMat maij;
    call(MatCreateMAIJ(inner, 3, maij.out()));
    const auto [x, y] = vecs_for(maij);
    for (int round = 0; round < 4; ++round) {
      const Activity activity;
      call(MatDiagonalScale(inner, left, right));
      call(MatMultAdd(maij, x, y, y));
      call(MatMultTranspose(maij, y, x));
      if (round == 3 && std::string_view(type) != MATAIJ) EXPECT_TRUE(activity.stayed_on_device());
    }
    return products_of(maij);
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(Extraction, SeveralSubmatricesFetchOtherRanksRows) {
  const auto run = [](const char* type) {
    const OwnedMat mat = source(type);
    const OwnedVec factors = vecs_for(mat).first;
    std::vector<OwnedIS> owned;
    for (const unsigned seed : {1, 2, 3, 4}) {
      Indices indices = any_indices(mat, seed, 6 + static_cast<PetscInt>(seed));
      if (seed <= 2) std::sort(indices.begin(), indices.end());
      owned.push_back(index_set(PETSC_COMM_SELF, indices));
    }
    const std::vector<IS> sets(owned.begin(), owned.end());
    Mat* results = nullptr;
    for (int round = 0; round < 4; ++round) {
      const Activity activity;
      change(mat, factors);
      call(MatCreateSubMatrices(mat, 2, sets.data(), &sets[2], results ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX,
                                &results));
      if (round == 3 && std::string_view(type) != MATAIJ) EXPECT_TRUE(activity.stayed_on_device());
    }
    Values entries = entries_of(results[0]);
    for (const PetscScalar value : entries_of(results[1])) entries.push_back(value);
    call(MatDestroySubMatrices(2, &results));
    return entries;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(Extraction, ReuseWithOtherIndicesIsPETScs) {
  if (world_size() > 1) GTEST_SKIP() << "Only a sequential matrix allows this";
  const auto run = [](const char* type) {
    const OwnedMat mat = make_mat(type, 25, 25, stencil(5));
    const OwnedIS rows = index_set(PETSC_COMM_SELF, {6, 7, 8});
    const OwnedIS columns = index_set(PETSC_COMM_SELF, {1, 2, 3});
    OwnedMat result;
    for (int round = 0; round < 3; ++round) {
      call(MatCreateSubMatrix(mat, rows, columns, reuse_of(result), result.out()));
      products_of(result);
    }
    call(ISGeneralSetIndices(columns, 3, Indices{13, 12, 11}.data(), PETSC_COPY_VALUES));
    call(MatCreateSubMatrix(mat, rows, columns, MAT_REUSE_MATRIX, result.out()));
    return result;
  };
  EXPECT_TRUE(agree(run(MATAIJCUDAMANAGED), run(MATAIJ)));
}

TEST(Extraction, FindsZeroRows) {
  const OwnedMat mat = source(MATAIJCUDAMANAGED);
  OwnedIS rows;
  call(MatFindZeroRows(mat, rows.out()));
  EXPECT_EQ(rows.get(), nullptr);
  const PetscInt row = 3;
  call(MatSetOption(mat, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  call(MatZeroRows(mat, 1, &row, 0, nullptr, nullptr));
  call(MatFindZeroRows(mat, rows.out()));
  ASSERT_NE(rows.get(), nullptr);
  const IndexList found(rows);
  EXPECT_EQ(Indices(found.data(), found.data() + found.size()), world_rank() == 0 ? Indices{row} : Indices{});
}

}  // namespace

}  // namespace conformance
