// Dense to CSR on a stream.
#include <cuda_runtime_api.h>

#include "conformance/support/matrices.hpp"
#include "conformance/support/slow_shift.hpp"
#include "conformance/support/user.hpp"

namespace conformance {
namespace {

using Plan = Owned<PetscCUDAManagedCompressor, PetscCUDAManagedCompressorDestroy>;
constexpr PetscReal tolerance = 0.5;

Plan make_plan(PetscInt rows, PetscInt columns, PetscInt capacity) {
  Plan plan;
  call(PetscCUDAManagedCompressorCreate(rows, columns, capacity, plan.out()));
  return plan;
}

OwnedMat result_of(const Plan& plan, Stream stream) {
  OwnedMat mat;
  call(PetscCUDAManagedCompressorCreateMat(plan, stream, mat.out()));
  return mat;
}

/// Seeded, with entries on both sides of the tolerance and large ones in the padding.
struct Dense {
  Dense(Random& random, PetscInt m, PetscInt n, PetscCUDAManagedOrder layout, PetscInt one_in)
      : rows(m), columns(n), order(layout) {
    const bool by_rows = order == PETSC_CUDAMANAGED_ROW_MAJOR;
    lda = (by_rows ? n : m) + random.below(3);
    values.assign(static_cast<std::size_t>(lda) * (by_rows ? m : n), 9);
    for (PetscInt i = 0; i < m; ++i) {
      for (PetscInt j = 0; j < n; ++j) {
        const bool kept = random.one_in(one_in);
        const PetscScalar value = kept ? -random.scalar() : PetscScalar(random.one_in(2) ? tolerance : 0);
        values[by_rows ? i * lda + j : i + j * lda] = value;
        if (!kept) continue;
        expected.insert(expected.end(), {static_cast<PetscReal>(j % 64), value});
        column.push_back(j);
      }
      row_start.push_back(count());
    }
  }
  PetscInt count() const { return static_cast<PetscInt>(expected.size() / 2); }
  void compress(const Plan& plan, const UserArray& array, Stream stream) const {
    call(PetscCUDAManagedCompressorRun(plan, array.data(), order, lda, tolerance, stream));
  }

  PetscInt rows, columns, lda;
  PetscCUDAManagedOrder order;
  Values values, expected;
  Indices row_start{0}, column;
};

TEST(Compressor, KeepsWhatIsAboveTheToleranceInAnyShape) {
  Random random(4);
  const std::pair<PetscInt, PetscInt> shapes[] = {{0, 0},   {0, 5},    {5, 0},   {1, 1},
                                                  {700, 1}, {2, 9000}, {67, 32}, {131, 333}};
  for (const auto& [rows, columns] : shapes) {
    for (const PetscCUDAManagedOrder order : {PETSC_CUDAMANAGED_ROW_MAJOR, PETSC_CUDAMANAGED_COLUMN_MAJOR}) {
      for (const PetscInt one_in : {1, 7, 300}) {
        SCOPED_TRACE(concat(rows, " by ", columns, ", order ", order, ", one in ", one_in));
        const Dense dense(random, rows, columns, order, one_in);
        const UserArray array(one_in == 7 ? shared_places().front() : MemoryKind::device, dense.values);
        const Plan plan = make_plan(rows, columns, dense.count());
        EXPECT_EQ(entries_of(result_of(plan, hidden_stream())), Values());
        const Activity activity;
        dense.compress(plan, array, hidden_stream());
        EXPECT_EQ(activity.waits() + activity.allocations() + activity.bytes_moved(), 0U);

        const OwnedMat mat = result_of(plan, hidden_stream());
        const PetscInt* row_start = nullptr;
        const PetscInt* column = nullptr;
        call(PetscCUDAManagedCompressorGetArrays(plan, nullptr, &row_start, &column, nullptr));
        EXPECT_EQ(read_from(column, dense.count()), dense.column);
        EXPECT_EQ(read_from(row_start, rows + 1), dense.row_start);
        EXPECT_EQ(entries_of(mat), dense.expected);
        OwnedMat plain;
        call(MatConvert(mat, MATAIJ, MAT_INITIAL_MATRIX, plain.out()));
        EXPECT_TRUE(agree(mat, plain));
      }
    }
  }
}

class OneCompressor : public testing::TestWithParam<PetscCUDAManagedOrder> {
 protected:
  Random random{5};
  const Dense dense{random, 90, 200, GetParam(), 5};
  const UserArray array{MemoryKind::device, dense.values};
  const Plan plan = make_plan(dense.rows, dense.columns, dense.count());
};

INSTANTIATE_TEST_SUITE_P(Orders, OneCompressor,
                         testing::Values(PETSC_CUDAMANAGED_ROW_MAJOR, PETSC_CUDAMANAGED_COLUMN_MAJOR));

TEST_P(OneCompressor, ReportsAnOverflowAndStaysInBounds) {
  for (const PetscInt capacity : {PetscInt{0}, PetscInt{64}, dense.count() - 1}) {
    const Plan small = make_plan(dense.rows, dense.columns, capacity);
    dense.compress(small, array, default_stream);
    Mat mat = nullptr;
    EXPECT_PETSC_ERROR(PetscCUDAManagedCompressorCreateMat(small, default_stream, &mat), PETSC_ERR_ARG_OUTOFRANGE,
                       concat("has ", dense.count(), " entries"));
    const PetscInt* count = nullptr;
    const PetscScalar* values = nullptr;
    call(PetscCUDAManagedCompressorGetArrays(small, &count, nullptr, nullptr, &values));
    EXPECT_EQ(read_from(count, 1), Indices{dense.count()});
    if (capacity > 0) EXPECT_EQ(read_from(values, capacity).back(), dense.expected[2 * capacity - 1]);
  }
}

TEST_P(OneCompressor, RefusesBadArguments) {
  const auto run = [&](const PetscScalar* values, PetscInt lda, PetscReal limit) {
    return PetscCUDAManagedCompressorRun(plan, values, dense.order, lda, limit, default_stream);
  };
  EXPECT_PETSC_ERROR(run(array.data(), dense.rows - 1, 0), PETSC_ERR_ARG_OUTOFRANGE, "leading dimension");
  EXPECT_PETSC_ERROR(run(array.data(), dense.lda, -1), PETSC_ERR_ARG_OUTOFRANGE, "tolerance");
  EXPECT_PETSC_ERROR(run(nullptr, dense.lda, 0), PETSC_ERR_ARG_WRONG, "NULL");
  if (sim() || device().platform.is_gpu)
    EXPECT_PETSC_ERROR(run(dense.values.data(), dense.lda, 0), PETSC_ERR_ARG_WRONG, "device, managed or pinned");
  PetscCUDAManagedCompressor other = nullptr;
  EXPECT_PETSC_ERROR(PetscCUDAManagedCompressorCreate(1 << 20, 1 << 20, 1, &other), PETSC_ERR_ARG_OUTOFRANGE,
                     "too large");
  EXPECT_PETSC_ERROR(PetscCUDAManagedCompressorCreate(1, 1, -1, &other), PETSC_ERR_ARG_OUTOFRANGE, "capacity");
}

TEST_P(OneCompressor, MayBeDestroyedWhileItRuns) {
  {
    const Plan brief = make_plan(dense.rows, dense.columns, dense.count());
    dense.compress(brief, array, hidden_stream());
  }
  const Plan on_its_memory = make_plan(dense.rows, dense.columns, dense.count());
  EXPECT_EQ(entries_of(result_of(on_its_memory, default_stream)), Values());
}

/// The blocked stream is of the kind that the default stream waits for.
TEST_P(OneCompressor, FinishesWhileAnotherStreamIsBlocked) {
  if (!sim() && !device().platform.is_gpu) GTEST_SKIP() << "Needs streams";
  if (context().options.device.verify) GTEST_SKIP() << "Needs device memory";
  const UserArray flag(MemoryKind::pinned, {0});
  Stream blocked = sim() ? sim()->create_stream(true) : default_stream;
  if (sim()) {
    sim()->launch_on(blocked, {}, [] {});
  } else {
    ASSERT_EQ(cudaStreamCreate(&blocked), cudaSuccess);
    ASSERT_EQ(block_until_set(flag.data(), blocked), cudaSuccess);
  }
  dense.compress(plan, array, hidden_stream());
  const OwnedMat mat = result_of(plan, hidden_stream());
  EXPECT_TRUE(sim() ? !sim()->idle() : cudaStreamQuery(blocked) == cudaErrorNotReady);
  flag.write({1.1});
  wait_for(blocked);
  if (!sim()) EXPECT_EQ(cudaStreamDestroy(blocked), cudaSuccess);
  EXPECT_EQ(entries_of(mat), dense.expected);
}

TEST_P(OneCompressor, CanBeCapturedInAGraph) {
  if (!device().platform.is_gpu) GTEST_SKIP() << "Needs a GPU";
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(hidden_stream(), cudaStreamCaptureModeGlobal), cudaSuccess);
  dense.compress(plan, array, hidden_stream());
  Mat early = nullptr;
  EXPECT_PETSC_ERROR(PetscCUDAManagedCompressorCreateMat(plan, hidden_stream(), &early), PETSC_ERR_ARG_WRONGSTATE,
                     "being captured");
  ASSERT_EQ(cudaStreamEndCapture(hidden_stream(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph, 0), cudaSuccess);
  for (const bool empty : {false, true, false}) {
    array.write(empty ? Values(dense.values.size()) : dense.values);
    EXPECT_EQ(cudaGraphLaunch(executable, hidden_stream()), cudaSuccess);
    EXPECT_EQ(entries_of(result_of(plan, hidden_stream())), empty ? Values() : dense.expected);
  }
  EXPECT_EQ(cudaGraphExecDestroy(executable), cudaSuccess);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaSuccess);
}

}  // namespace
}  // namespace conformance
