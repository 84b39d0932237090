// The sweeps on each shape of levels, with several tiles, against the solves of `aij`.
#include <cstring>

#include "conformance/support/solving.hpp"
#include "exec/advice.hpp"

namespace conformance {
namespace {

struct Shape {
  const char* name;
  PetscInt rows;
  Pattern pattern;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.name; }

void with_border(PetscInt row, PetscInt columns, Indices& into) {
  into = {0, row - 50, row, row + 50, columns - 1};
  for (PetscInt column = 1; column < columns && (row == 0 || row == columns - 1); column += 2) into.push_back(column);
}

class Sweeps : public testing::TestWithParam<Shape> {
 protected:
  void SetUp() override {
    if (world_size() > 1) GTEST_SKIP() << "Sweeps are on one rank";
  }
  /// Only a GPU has blocks that wait for each other, so it gets more of them.
  static OwnedMat make(const char* type) {
    const PetscInt rows = GetParam().rows * (device().platform.is_gpu ? 10 : 1);
    return make_mat(type, rows, rows, GetParam().pattern);
  }
  static Values applied(Mat mat, const std::string& options, bool transposed = false) {
    const Solver solver(mat, "-ksp_type preonly " + options);
    solver.solve(transposed);
    return values_of(solver.x);
  }
};

INSTANTIATE_TEST_SUITE_P(Shapes, Sweeps,
                         testing::Values(Shape{"Wide", 9000, cube(21)}, Shape{"Narrow", 9000, stencil(150)},
                                         Shape{"Chain", 9000, stencil(1)}, Shape{"Ragged", 9000, scattered(12)},
                                         Shape{"LongRows", 600, scattered(300)}, Shape{"Bordered", 3000, with_border},
                                         Shape{"Inodes", 3000, inodes(cube(9))}, Shape{"Diagonal", 9000, scattered(0)}),
                         [](const auto& each) { return each.param.name; });

TEST_P(Sweeps, GiveAijsResults) {
  const OwnedMat mat = make(MATAIJCUDAMANAGED);
  const OwnedMat reference = make(MATAIJ);
  const auto expect_same = [&](const char* options, bool transposed = false) {
    const Activity activity;
    const Values ours = applied(mat, options, transposed);
    EXPECT_EQ(activity.host_operations().count("MatSOR") + activity.host_operations().count("numeric factorisation"),
              0U);
    EXPECT_TRUE(agree(ours, applied(reference, options, transposed), 10)) << options;
  };
  expect_same("-pc_type ilu");
  expect_same("-pc_type ilu", true);
  expect_same("-pc_type ilu -pc_factor_mat_ordering_type multicolor");
  expect_same("-pc_type sor");
  for (Mat each : {mat.get(), reference.get()})
    call(MatShift(each, 200));  // The mirrored upper triangle must be definite.
  expect_same("-pc_type icc");
}

TEST_P(Sweeps, RepeatExactlyAndSurviveEveryNaN) {
  const OwnedMat mat = make(MATAIJCUDAMANAGED);
  const Solver solver(mat, "-ksp_type preonly -pc_type ilu");
  solver.solve();
  const Values first = values_of(solver.x);
  const Values b = values_of(solver.b);

  Values poisoned = b;
  std::memset(static_cast<void*>(poisoned.data()), 0xff,
              poisoned.size() / 2 * sizeof(PetscScalar));  // The sweeps' own flag.
  poisoned.back() = std::numeric_limits<PetscReal>::infinity();
  assign(solver.b, poisoned);
  call(PCApply(solver.preconditioner(), solver.b, solver.x));
  EXPECT_TRUE(PetscIsNanScalar(values_of(solver.x).front()));
  call(MatShift(mat, poisoned.front()));
  call(PCApply(solver.preconditioner(), solver.b, solver.x));
  EXPECT_TRUE(PetscIsNanScalar(values_of(solver.x).back()));

  call(MatCopy(make(MATAIJCUDAMANAGED), mat, SAME_NONZERO_PATTERN));
  assign(solver.b, b);
  for (int round = 0; round < 3; ++round) {
    solver.solve();
    EXPECT_TRUE(values_of(solver.x) == first);
  }
}

Indices colour_order(Mat mat) {
  OwnedIS rows;
  OwnedIS columns;
  call(MatGetOrdering(mat, MATORDERINGMULTICOLOR, rows.out(), columns.out()));
  const IndexList list(rows);
  return {list.data(), list.data() + list.size()};
}

TEST(Multicolor, IsRedAndBlackOnAGrid) {
  if (world_size() > 1) GTEST_SKIP() << "Orderings are of one block";
  for (const char* type : {MATAIJCUDAMANAGED, MATAIJ})
    EXPECT_THAT(colour_order(make_mat(type, 9, 9, stencil(3))), testing::ElementsAre(0, 2, 4, 6, 8, 1, 3, 5, 7))
        << type;
}

TEST(Multicolor, SeesBothTrianglesAndAnyNumberOfColours) {
  if (world_size() > 1) GTEST_SKIP() << "Orderings are of one block";
  const Pattern upper = [](PetscInt row, PetscInt, Indices& into) { into = {row, row + 1}; };
  EXPECT_THAT(colour_order(make_mat(MATAIJCUDAMANAGED, 4, 4, upper)), testing::ElementsAre(0, 2, 1, 3));
  const Pattern two_cliques = [](PetscInt row, PetscInt, Indices& into) {
    for (PetscInt k = 0; k <= row % 70; ++k) into.push_back(row / 70 * 70 + k);
  };
  const Indices order = colour_order(make_mat(MATAIJCUDAMANAGED, 140, 140, two_cliques));
  for (PetscInt k = 0; k < 140; ++k) EXPECT_EQ(order[k], k / 2 + k % 2 * 70);
}

TEST(Multicolor, IsAdvisedWhereLevelsAreNarrow) {
  if (world_size() > 1 || device().platform.platform_class == Platform::Class::host)
    GTEST_SKIP() << "Needs one rank, and a device";
  const auto advice = [](const Pattern& pattern, const char* options) {
    counters().narrow_levels.clear();
    Solver(make_mat(MATAIJCUDAMANAGED, 4000, 4000, pattern), concat("-ksp_type preonly ", options)).solve();
    return advise(counters());
  };
  using testing::HasSubstr;
  EXPECT_THAT(advice(stencil(4), "-pc_type ilu"), HasSubstr("-pc_factor_mat_ordering_type multicolor"));
  EXPECT_THAT(advice(stencil(4), "-pc_type sor"), HasSubstr("-pc_sor_multicolor"));
  EXPECT_THAT(advice(stencil(4), "-pc_type sor -pc_sor_multicolor"), testing::Not(HasSubstr("multicolor")));
  EXPECT_THAT(advice(cube(16), "-pc_type ilu"), testing::Not(HasSubstr("multicolor")));
}

}  // namespace

}  // namespace conformance
