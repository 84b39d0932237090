#include <petsc/private/matimpl.h>

#include <numeric>

#include "conformance/support/matrices.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

constexpr PetscInt n = 200;

struct Coordinates {
  Indices rows, columns;
  PetscCount size() const { return static_cast<PetscCount>(rows.size()); }
};

OwnedMat empty_mat(const char* type) {
  OwnedMat mat;
  call(MatCreate(PETSC_COMM_WORLD, mat.out()));
  call(MatSetSizes(mat, uneven(n), uneven(n), PETSC_DETERMINE, PETSC_DETERMINE));
  call(MatSetType(mat, type));
  call(PetscLayoutSetUp(mat->rmap));
  return mat;
}

/// Anywhere in the matrix, with repeats and negative indices.
Coordinates anywhere(Random random, PetscInt size) {
  Coordinates list;
  for (PetscInt k = 0; k < 12 * n; ++k) {
    list.rows.push_back(random.below(size + 3) - 3);
    list.columns.push_back(random.one_in(9) ? -1 : (list.rows.back() + 7 * random.below(9)) % size);
  }
  return list;
}

Coordinates in_csr_order(PetscInt first, PetscInt end) {
  Coordinates list;
  for (PetscInt row = first; row < end; ++row) {
    for (PetscInt column = std::max(row - 3, first); column < std::min(row + 4, end); ++column) {
      list.rows.push_back(row);
      list.columns.push_back(column);
    }
  }
  return list;
}

void preallocate(Mat mat, Coordinates list) {
  call(MatSetPreallocationCOO(mat, list.size(), list.rows.data(), list.columns.data()));
}

class Coo : public testing::Test {
 protected:
  Coo() {
    call(MatGetSize(reference, &size, nullptr));
    call(MatGetOwnershipRange(reference, &first, &end));
  }

  Random random = Random(6).for_rank();
  OwnedMat mat = empty_mat(MATAIJCUDAMANAGED);
  OwnedMat reference = empty_mat(MATAIJ);
  PetscInt size = 0, first = 0, end = 0;
};

TEST_F(Coo, TheFirstProductUploadsNoPattern) {
  if (world_size() > 1) GTEST_SKIP() << "PETSc finds a parallel pattern on the host";
  const Coordinates list = anywhere(random, size);
  const Values values = random.values(static_cast<PetscInt>(list.size()));
  for (Mat each : {mat.get(), reference.get()}) {
    preallocate(each, list);
    call(MatSetValuesCOO(each, values.data(), INSERT_VALUES));
  }
  const auto [x, y] = vecs_for(mat);
  call(VecAXPY(y, 1, x));
  const Activity activity;
  call(MatMult(mat, x, y));
  EXPECT_LT(activity.bytes_moved(), 256U);  // A few counts.
  EXPECT_TRUE(agree(mat, reference));
}

TEST_F(Coo, MatTakesValuesFromAnyMemoryAndIsDoneWithThem) {
  for (const Coordinates& list : {anywhere(random, size), in_csr_order(first, end), Coordinates{}}) {
    preallocate(mat, list);
    preallocate(reference, list);
    for (const Place& place : all_places()) {
      for (const InsertMode mode : {ADD_VALUES, INSERT_VALUES, ADD_VALUES}) {
        const Values values = random.values(static_cast<PetscInt>(list.size()));
        const UserArray array(place, values);
        keep_device_busy();
        call(MatSetValuesCOO(mat, array.data(), mode));
        array.write(Values(values.size()));
        call(MatSetValuesCOO(reference, values.data(), mode));
        EXPECT_TRUE(agree(mat, reference)) << name_of(place) << ", " << list.size() << " entries";
      }
    }
  }
}

TEST_F(Coo, VecTakesValuesFromAnyMemoryAndIsDoneWithThem) {
  const OwnedVec vec = ours(Values(uneven(n), 5));
  const OwnedVec expected = make_vec(VECSTANDARD, Values(uneven(n), 5));
  for (Indices rows : {anywhere(random, size).rows, Indices{0}}) {
    for (Vec each : {vec.get(), expected.get()}) {
      call(VecSetOption(each, VEC_IGNORE_NEGATIVE_INDICES, PETSC_TRUE));
      call(VecSetPreallocationCOO(each, static_cast<PetscCount>(rows.size()), rows.data()));
    }
    for (const Place& place : all_places()) {
      for (const InsertMode mode : {ADD_VALUES, INSERT_VALUES}) {
        const Values values = random.values(static_cast<PetscInt>(rows.size()));
        const UserArray array(place, values);
        keep_device_busy();
        call(VecSetValuesCOO(vec, array.data(), mode));
        array.write(Values(values.size()));
        call(VecSetValuesCOO(expected, values.data(), mode));
        EXPECT_TRUE(agree(vec, expected)) << name_of(place);
      }
    }
  }
}

// A map leaves out the arrays that would say nothing, and these lists come close to that.
TEST_F(Coo, ListsThatAreAlmostInOrderAreSummed) {
  const OwnedVec vec = ours(Values(end - first));
  const OwnedVec expected = make_vec(VECSTANDARD, Values(end - first));
  Indices own(end - first);
  std::iota(own.begin(), own.end(), first);
  const std::pair<const char*, void (*)(Indices&)> changes[] = {
      {"none", [](Indices&) {}},
      {"one dropped before", [](Indices& rows) { rows.insert(rows.begin(), -1); }},
      {"one dropped after", [](Indices& rows) { rows.push_back(-1); }},
      {"the last missing", [](Indices& rows) { rows.pop_back(); }},
      {"the last twice", [](Indices& rows) { rows.push_back(rows.back()); }},
      {"one twice and the next missing", [](Indices& rows) { rows[1] = rows[0]; }},
      {"all dropped", [](Indices& rows) { rows.assign(rows.size(), -1); }}};
  for (const auto& [name, change] : changes) {
    Indices rows = own;
    if (rows.size() > 1) change(rows);
    const Values values = random.values(static_cast<PetscInt>(rows.size()));
    for (Mat each : {mat.get(), reference.get()}) {
      preallocate(each, {rows, rows});
      call(MatSetValuesCOO(each, values.data(), INSERT_VALUES));
    }
    EXPECT_TRUE(agree(mat, reference)) << name;
    for (Vec each : {vec.get(), expected.get()}) {
      call(VecSetOption(each, VEC_IGNORE_NEGATIVE_INDICES, PETSC_TRUE));
      call(VecSetPreallocationCOO(each, static_cast<PetscCount>(rows.size()), Indices(rows).data()));
      call(VecSetValuesCOO(each, values.data(), INSERT_VALUES));
    }
    EXPECT_TRUE(agree(vec, expected)) << name;
  }
}

TEST_F(Coo, LocalIndicesMayBeInDeviceMemory) {
  Indices mirrored(size);
  for (PetscInt k = 0; k < size; ++k) mirrored[k] = size - 1 - k;
  Owned<ISLocalToGlobalMapping, ISLocalToGlobalMappingDestroy> mapping;
  call(ISLocalToGlobalMappingCreate(PETSC_COMM_WORLD, 1, size, mirrored.data(), PETSC_COPY_VALUES, mapping.out()));
  Coordinates list = anywhere(random, size);
  const Array<PetscInt> rows(context().device, list.rows, "test");
  const Array<PetscInt> columns(context().device, list.columns, "test");
  const Values values = random.values(static_cast<PetscInt>(list.size()));
  for (Mat each : {mat.get(), reference.get()}) {
    call(MatSetLocalToGlobalMapping(each, mapping, mapping));
    call(MatSetPreallocationCOOLocal(each, list.size(), each == mat ? rows.data() : list.rows.data(),
                                     each == mat ? columns.data() : list.columns.data()));
    call(MatSetValuesCOO(each, values.data(), INSERT_VALUES));
  }
  EXPECT_TRUE(agree(mat, reference));
}

TEST_F(Coo, MapsFollowDuplicatesAndConversionsAndSumAlike) {
  const Coordinates list = anywhere(random, size);
  const Values values = random.values(static_cast<PetscInt>(list.size()));
  preallocate(mat, list);
  preallocate(reference, list);
  call(MatSetValuesCOO(reference, Values(values.size()).data(), INSERT_VALUES));
  OwnedMat twin;
  call(MatDuplicate(mat, MAT_DO_NOT_COPY_VALUES, twin.out()));
  call(MatConvert(mat, MATAIJ, MAT_INPLACE_MATRIX, mat.out()));
  call(MatConvert(reference, MATAIJCUDAMANAGED, MAT_INPLACE_MATRIX, reference.out()));
  for (Mat each : {mat.get(), twin.get(), reference.get()}) call(MatSetValuesCOO(each, values.data(), INSERT_VALUES));
  EXPECT_EQ(entries_of(twin), entries_of(mat));
  EXPECT_TRUE(agree(twin, reference));
}

TEST_F(Coo, MapsAreSmall) {
  if (world_size() > 1 || context().options.spmv != SpmvRequest::automatic)
    GTEST_SKIP() << "Counts the bytes of one block";
  constexpr PetscInt rows = 2000;  // The pool rounds larger arrays up by as much as a 16th.
  const auto bytes_per_entry = [](const Coordinates& list, double entries) {
    const Counters::Count before = counters().bytes_in_use;
    OwnedMat large;
    call(MatCreateFromOptions(PETSC_COMM_SELF, nullptr, 1, rows, rows, rows, rows, large.out()));
    call(MatSetType(large, MATAIJCUDAMANAGED));
    preallocate(large, list);
    call(MatSetValuesCOO(large, Values(list.size(), 1).data(), INSERT_VALUES));
    call(MatShift(large, 1));
    call(MatGetRowSum(large, vecs_for(large).second));
    return static_cast<double>(counters().bytes_in_use - before) / entries - sizeof(PetscScalar);
  };
  Coordinates list = in_csr_order(0, rows);
  const auto entries = static_cast<double>(list.size());
  EXPECT_LT(bytes_per_entry(list, entries), 1);
  std::swap(list.columns[0], list.columns[1]);
  EXPECT_LT(bytes_per_entry(list, entries), 5);
  list.rows.resize(2 * list.rows.size());
  list.columns.resize(list.rows.size());
  EXPECT_LT(bytes_per_entry(list, entries), 9 + 4);
}

TEST_F(Coo, BadInputIsAnErrorOnEveryRankAndChangesNothing) {
  call(MatSetUp(mat));
  EXPECT_PETSC_ERROR(MatSetValuesCOO(mat, Values(1).data(), INSERT_VALUES), PETSC_ERR_ARG_WRONGSTATE,
                     "MatSetPreallocationCOO");
  const Coordinates list = in_csr_order(first, end);
  const Values values = random.values(static_cast<PetscInt>(list.size()));
  preallocate(mat, list);
  call(MatSetValuesCOO(mat, values.data(), INSERT_VALUES));
  const Values before = entries_of(mat);
  for (const bool in_rows : {true, false}) {
    Coordinates bad = list;
    if (world_rank() == 0) (in_rows ? bad.rows : bad.columns)[5] = size;
    EXPECT_PETSC_ERROR(MatSetPreallocationCOO(mat, bad.size(), bad.rows.data(), bad.columns.data()),
                       PETSC_ERR_ARG_OUTOFRANGE, "out of range");
  }
  call(MatSetValuesCOO(mat, Values(values.size()).data(), ADD_VALUES));
  EXPECT_EQ(entries_of(mat), before);

  call(MatSetOption(mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  if (world_rank() == 0) call(MatSetValue(mat, 0, 50, 1, INSERT_VALUES));
  assemble(mat);
  const Values wider = entries_of(mat);
  EXPECT_PETSC_ERROR(MatSetValuesCOO(mat, values.data(), INSERT_VALUES), PETSC_ERR_ARG_WRONGSTATE,
                     "pattern has changed");
  EXPECT_EQ(entries_of(mat), wider);

  const OwnedVec vec = ours(Values(uneven(n), 1));
  EXPECT_PETSC_ERROR(VecSetValuesCOO(vec, values.data(), INSERT_VALUES), PETSC_ERR_ARG_WRONGSTATE,
                     "VecSetPreallocationCOO");
  for (const PetscInt index : {PetscInt{-1}, size}) {
    EXPECT_PETSC_ERROR(VecSetPreallocationCOO(vec, world_rank() == 0 ? 1 : 0, &index), PETSC_ERR_ARG_OUTOFRANGE, "COO");
  }
  EXPECT_TRUE(all_equal(vec, 1));
}

}  // namespace
}  // namespace conformance
