// Each product kernel, on the kind of matrix that it is chosen for.
#include <set>

#include "conformance/support/matrices.hpp"
#include "conformance/support/narrow_values.hpp"
#include "conformance/support/user.hpp"
#include "kernels/spmv/device_matrix.hpp"

namespace conformance {
namespace {

struct Kind {
  const char* name;
  const char* kernel;  ///< On one rank.
  PetscInt rows;
  PetscInt columns;
  Pattern pattern;
};

Pattern band(PetscInt width) {
  return [width](PetscInt row, PetscInt, Indices& into) {
    for (PetscInt k = 0; k < width; ++k) into.push_back(row + 3 * (k - width / 2));
  };
}

void few_long_rows(PetscInt row, PetscInt columns, Indices& into) {
  const PetscInt step = row % 1000 == 7 ? 1 : row % 1000 == 8 ? 2 : row % 300 == 0 ? 11 : 0;
  into.push_back(row);
  for (PetscInt column = 0; step > 0 && column < columns; column += step) into.push_back(column);
}

/// Some rows in each warp are many times as long as their neighbours.
void skewed(PetscInt row, PetscInt columns, Indices& into) {
  const PetscInt length = row % 200 == 3 ? 1100 : row % 13 == 0 ? 30 + row % 120 : row % 3;
  for (PetscInt k = 0; k < length; ++k) into.push_back((7 * row + k) % columns);
}

/// From empty rows to those that have the most pieces.
void skewed_and_long(PetscInt row, PetscInt columns, Indices& into) {
  const PetscInt length = row % 101 == 3 ? 224 : row % 7 == 0 ? row % 3 : 20 + row % 90;
  for (PetscInt k = 0; k < length; ++k) into.push_back((row + 3 * k) % columns);
}

void mostly_empty(PetscInt row, PetscInt columns, Indices& into) {
  if (row % 9 == 4) scattered(6)(row, columns, into);
}

const Kind kinds[] = {
    {"Stencil", "row patterns", 2777, 2777, stencil(41)},
    {"WideBand", "row patterns", 1500, 1500, band(31)},
    {"WiderBand", "16-bit offsets", 900, 900, band(75)},
    {"Unstructured", "16-bit offsets", 3001, 3001, scattered(14)},
    {"FarColumns", "CSR", 1500, 70000, scattered(9)},
    {"LongRows", "long rows", 2100, 5000, few_long_rows},
    {"SkewedRows", "16-bit offsets", 2500, 2500, skewed},
    {"MostlyEmptyRows", "16-bit offsets", 3000, 500, mostly_empty},
    {"Tall", "16-bit offsets", 4000, 3, scattered(2)},
    {"Large", "pieces", 40000, 40000, skewed_and_long},
    {"OneEntry", "row patterns", 1, 1, stencil(1)},
    {"NoEntries", nullptr, 50, 40, [](PetscInt, PetscInt, Indices&) {}},
};

class Spmv : public testing::TestWithParam<Kind> {};

TEST_P(Spmv, AgreesWithAij) {
  const Kind& kind = GetParam();
  const OwnedMat mat = make_mat(MATAIJCUDAMANAGED, uneven(kind.rows), uneven(kind.columns), kind.pattern);
  const OwnedMat reference = make_mat(MATAIJ, uneven(kind.rows), uneven(kind.columns), kind.pattern);
  const auto [x, y] = vecs_for(mat);
  counters().spmv_kernels.clear();
  call(VecSet(y, std::numeric_limits<PetscReal>::quiet_NaN()));
  call(MatMult(mat, x, y));
  const Values first = values_of(y);
  if (world_size() == 1 && kind.kernel && context().options.spmv == SpmvRequest::automatic) {
    EXPECT_THAT(counters().spmv_kernels, testing::ElementsAre(testing::Key(kind.kernel)));
  }
  EXPECT_TRUE(agree(mat, reference));

  // Slices at an odd offset are not aligned to 16 bytes.
  std::array<OwnedVec, 2> slices;
  for (int k = 0; k < 2; ++k) {
    const PetscInt size = local_size(k == 0 ? x : y);
    call(VecCUDAManagedCreateSlice(ours(Values(size + 1)), 1, size, slices[k].out()));
  }
  call(VecCopy(x, slices[0]));
  call(MatMult(mat, slices[0], slices[1]));
  EXPECT_TRUE(agree(values_of(slices[1]), first));
  call(MatMult(mat, x, y));
  EXPECT_EQ(values_of(y), first);
}

TEST_P(Spmv, ADeviceMatrixOfNarrowValuesNeedsNoPatternOnTheHost) {
  const Kind& kind = GetParam();
  OwnedCsr csr{static_cast<std::int32_t>(kind.columns)};
  std::vector<NarrowValue> values;
  std::vector<Scalar> x(kind.columns);
  std::vector<Scalar> expected(kind.rows);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = static_cast<Real>(k % 11);  // Small integers, so sums are exact.
  for (PetscInt row = 0; row < kind.rows; ++row) {
    Indices columns;
    kind.pattern(row, kind.columns, columns);
    for (const PetscInt column : std::set(columns.begin(), columns.end())) {
      if (column < 0 || column >= kind.columns) continue;
      csr.column.push_back(column);
      values.push_back(static_cast<NarrowValue>((row + column) % 7));
      expected[row] += static_cast<Real>(values.back()) * x[column];
    }
    csr.end_row();
  }
  const DevicePtr& gpu = context().device;
  const DeviceMatrix<NarrowValue> matrix(
      std::make_shared<DevicePattern>(gpu, DeviceCsr(gpu, csr.view()), SpmvRequest::automatic));
  if (!values.empty())
    gpu->queue.copy(matrix.values_to_write(), values.data(), values.size() * sizeof(NarrowValue), Side::device, "test");
  const Array<Scalar> in(gpu, x, "test");
  const Array<Scalar> out(gpu, MemoryKind::device, expected.size());

  const Activity activity;
  matrix.multiply(in.data(), {{}, out.size(), nullptr, out.data()});
  EXPECT_LT(activity.bytes_moved(), 256U);  // A few counts.
  if (kind.kernel) EXPECT_THAT(matrix.pattern()->plan().describe(), testing::HasSubstr(kind.kernel));
  std::vector<Scalar> actual(out.size());
  out.download(actual.data(), actual.size(), "test");
  EXPECT_TRUE(actual == expected);

  if (!matrix.pattern()->has_indices()) return;
  const OwnedCsr recovered = matrix.pattern()->indices().download();
  EXPECT_EQ(recovered.row_start, csr.row_start);
  EXPECT_EQ(recovered.column, csr.column);
}

INSTANTIATE_TEST_SUITE_P(Kinds, Spmv, testing::ValuesIn(kinds), [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace conformance
