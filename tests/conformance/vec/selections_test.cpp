// Operations on some of a Vec's entries, and the error norms: the same results as `standard`, on the device.
#include <petsc/private/vecimpl.h>

#include "conformance/support/support.hpp"

namespace conformance {
namespace {

constexpr PetscInt block = 3;
PetscInt blocks() { return uneven(37); }

OwnedVec blocked(const char* type, PetscInt block_size, unsigned seed) {
  OwnedVec vec;
  call(VecCreate(PETSC_COMM_WORLD, vec.out()));
  call(VecSetSizes(vec, block_size * blocks(), PETSC_DETERMINE));
  call(VecSetBlockSize(vec, block_size));
  call(VecSetType(vec, type));
  Values values = Random(seed).for_rank().values(block_size * blocks());
  for (PetscScalar& value : values) value -= 1.5;
  assign(vec, values);
  return vec;
}

struct Operands {
  explicit Operands(const char* type)
      : whole(blocked(type, block, 1)),
        other(blocked(type, block, 2)),
        one(blocked(type, 1, 3)),
        two(blocked(type, 2, 4)) {}

  OwnedVec whole, other, one, two;
  Values numbers;
};

/// Runs the work twice, the second time on the device alone, and compares every Vec and number.
void expect_as_standard(const std::function<void(Operands&)>& work) {
  Operands expected(VECSTANDARD);
  Operands actual(VECCUDAMANAGED);
  work(expected);
  work(expected);
  work(actual);
  const Activity activity;
  work(actual);
  EXPECT_TRUE(activity.stayed_on_device());
  for (const auto vec : {&Operands::whole, &Operands::other, &Operands::one, &Operands::two})
    EXPECT_TRUE(agree(actual.*vec, expected.*vec));
  ASSERT_EQ(actual.numbers.size(), expected.numbers.size());
  for (std::size_t k = 0; k < actual.numbers.size(); ++k)
    EXPECT_TRUE(agree(Values{actual.numbers[k]}, Values{expected.numbers[k]}, 10)) << "number " << k;
}

TEST(Strides, ChangeComponents) {
  expect_as_standard([](Operands& x) {
    call(VecStrideScale(x.whole, 2, -3));
    call(VecStrideScaleAll(x.other, Values{2, 0, -1}.data()));
    call(VecStrideSet(x.two, 1, 7));
  });
}

TEST(Strides, ReduceComponents) {
  expect_as_standard([](Operands& x) {
    std::array<PetscReal, block> reals{};
    Values sums(block);
    PetscInt index = 0;
    const auto keep = [&](PetscErrorCode code) {
      call(code);
      x.numbers.insert(x.numbers.end(), reals.begin(), reals.end());
      x.numbers.insert(x.numbers.end(), sums.begin(), sums.end());
      x.numbers.emplace_back(static_cast<PetscReal>(index));
    };
    for (const NormType type : {NORM_1, NORM_2, NORM_INFINITY}) {
      keep(VecStrideNormAll(x.whole, type, reals.data()));
      keep(VecStrideNorm(x.other, 2, type, reals.data()));
    }
    keep(VecStrideMax(x.whole, 1, &index, reals.data()));
    keep(VecStrideMin(x.whole, 2, &index, reals.data()));
    keep(VecStrideMaxAll(x.whole, nullptr, reals.data()));
    keep(VecStrideMinAll(x.whole, nullptr, reals.data()));
    keep(VecStrideSumAll(x.whole, sums.data()));
    keep(VecStrideSum(x.other, 1, sums.data()));
  });
}

TEST(Strides, MoveComponents) {
  for (const InsertMode mode : {INSERT_VALUES, ADD_VALUES, MAX_VALUES}) {
    if (mode == MAX_VALUES && PetscDefined(USE_COMPLEX)) continue;
    expect_as_standard([mode](Operands& x) {
      std::array<Vec, 2> parts{x.two, x.one};
      call(VecStrideScatterAll(parts.data(), x.other, mode));
      call(VecStrideGather(x.whole, 1, x.one, mode));
      call(VecStrideScatter(x.one, 0, x.other, mode));
      call(VecStrideSubSetGather(x.other, 2, Indices{2, 0}.data(), nullptr, x.two, mode));
      call(VecStrideSubSetScatter(x.two, 2, Indices{1, 0}.data(), Indices{0, 1}.data(), x.whole,
                                  mode == MAX_VALUES ? ADD_VALUES : mode));
      call(VecStrideGatherAll(x.whole, parts.data(), mode));
    });
  }
}

TEST(Strides, RefuseWhatDoesNotFit) {
  const Operands x(VECCUDAMANAGED);
  const Values before = values_of(x.whole);
  EXPECT_PETSC_ERROR(VecStrideScale(x.whole, block, 2), PETSC_ERR_ARG_OUTOFRANGE, "too large for stride");
  EXPECT_PETSC_ERROR(VecStrideScatter(x.one, 0, x.whole, MIN_VALUES), PETSC_ERR_ARG_WRONG, "the mode must be");
  EXPECT_PETSC_ERROR(VecStrideSubSetScatter(x.two, 2, nullptr, Indices{0, block}.data(), x.whole, INSERT_VALUES),
                     PETSC_ERR_ARG_OUTOFRANGE, "outside its Vec's blocks");
  if (blocks() > 0)
    EXPECT_PETSC_ERROR(VecStrideScatter(x.two, 0, x.whole, INSERT_VALUES), PETSC_ERR_ARG_OUTOFRANGE, "needs");
  EXPECT_EQ(values_of(x.whole), before);
}

/// One of this rank's entries from each block, from the last block to the first, with one left out.
OwnedIS backwards(Vec whole) {
  Indices indices;
  for (PetscInt k = blocks(); k-- > 0;) indices.push_back(k == 4 ? -1 : first_row(whole) + block * k + k % block);
  OwnedIS set;
  call(ISCreateGeneral(PETSC_COMM_WORLD, blocks(), indices.data(), PETSC_COPY_VALUES, set.out()));
  return set;
}

TEST(IndexSets, CopyAddSetAndShift) {
  const OwnedIS set = backwards(blocked(VECSTANDARD, block, 1));
  expect_as_standard([&](Operands& x) {
    call(VecISAXPY(x.whole, set, 2, x.one));
    call(VecISCopy(x.other, set, SCATTER_FORWARD, x.one));
    call(VecISShift(x.whole, set, 3));
    call(VecISCopy(x.whole, set, SCATTER_REVERSE, x.one));
    call(VecISSet(x.whole, set, 5));
  });
}

TEST(IndexSets, AStridedSubvectorUploadsItsIndicesOnce) {
  OwnedIS set;
  call(ISCreateStride(PETSC_COMM_WORLD, blocks(), first_row(blocked(VECSTANDARD, block, 1)) + 1, block, set.out()));
  expect_as_standard([&](Operands& x) {
    Vec part = nullptr;
    call(VecGetSubVector(x.whole, set, &part));
    call(VecAXPY(part, 2, x.one));
    call(VecRestoreSubVector(x.whole, set, &part));
  });
}

TEST(IndexSets, MayChangeAndRepeat) {
  const auto run = [](const char* type) {
    const OwnedVec whole = make_vec(type, Random(5).for_rank().values(6));
    const OwnedVec part = make_vec(type, Random(6).for_rank().values(3));
    OwnedIS set;
    call(ISCreateGeneral(PETSC_COMM_WORLD, 0, nullptr, PETSC_COPY_VALUES, set.out()));
    for (Indices indices : {Indices{4, 0, 2}, Indices{1, 5, 3}, Indices{2, 2, 0}}) {
      for (PetscInt& index : indices) index += first_row(whole);
      call(ISGeneralSetIndices(set, 3, indices.data(), PETSC_COPY_VALUES));
      call(VecISAXPY(whole, set, 2, part));
      Vec taken = nullptr;
      call(VecGetSubVector(whole, set, &taken));
      call(VecAXPY(part, 1, taken));
      call(VecRestoreSubVector(whole, set, &taken));
    }
    return values_of(whole);
  };
  EXPECT_TRUE(agree(run(VECCUDAMANAGED), run(VECSTANDARD)));
}

TEST(Nests, ScatterOnTheDevice) {
  std::map<Vec, std::pair<OwnedVec, OwnedSF>> nests;
  expect_as_standard([&](Operands& x) {
    auto& [nest, scatter] = nests[x.whole];
    if (!nest) {
      std::array<Vec, 2> parts{x.one, x.two};
      call(VecCreateNest(PETSC_COMM_WORLD, 2, nullptr, parts.data(), nest.out()));
      OwnedIS reversed;
      call(ISCreateStride(PETSC_COMM_WORLD, block * blocks(), x.whole->map->N - 1 - first_row(x.whole), -1,
                          reversed.out()));
      call(VecScatterCreate(x.whole, reversed, x.whole, nullptr, scatter.out()));
    }
    call(VecScatterBegin(scatter, nest, x.whole, ADD_VALUES, SCATTER_FORWARD));
    call(VecScatterEnd(scatter, nest, x.whole, ADD_VALUES, SCATTER_FORWARD));
    call(VecScatterBegin(scatter, x.other, nest, ADD_VALUES, SCATTER_REVERSE));
    call(VecScatterEnd(scatter, x.other, nest, ADD_VALUES, SCATTER_REVERSE));
    x.numbers.emplace_back(norm_of(nest, NORM_2));
  });
}

TEST(ErrorNorms, AreStandardsOnTheDevice) {
  expect_as_standard([](Operands& x) {
    const OwnedVec tolerances = duplicate(x.whole);
    call(VecWAXPY(tolerances, 0.5, x.whole, x.other));  // Some are negative, and so do not count.
    for (const NormType type : {NORM_2, NORM_INFINITY}) {
      for (const int variant : {0, 1, 2, 3}) {
        std::array<PetscReal, 3> norms{};
        std::array<PetscInt, 3> counts{};
        call(VecErrorWeightedNorms(x.whole, x.other, variant == 1 ? tolerances.get() : nullptr, type,
                                   variant == 0 ? 0 : 0.1, variant == 2 ? tolerances.get() : nullptr, 0.2,
                                   variant == 3 ? tolerances.get() : nullptr, 0.05, norms.data(), counts.data(),
                                   &norms[1], &counts[1], &norms[2], &counts[2]));
        x.numbers.insert(x.numbers.end(), norms.begin(), norms.end());
        for (const PetscInt count : counts) x.numbers.emplace_back(static_cast<PetscReal>(count));
      }
    }
  });
}

}  // namespace

}  // namespace conformance
