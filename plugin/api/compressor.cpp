// The public calls that turn a dense array into CSR on the caller's stream.
#include "api/arguments.hpp"
#include "kernels/sparse/compress.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/given_csr.hpp"
#include "petsccudamanaged.h"

using namespace cudamanaged;

struct _n_PetscCUDAManagedCompressor {  // NOLINT(bugprone-reserved-identifier): PETSc's form for a handle
  template <class T>
  T* take(std::size_t count) {
    return reinterpret_cast<T*>(
        arrays.emplace_back(device, MemoryKind::device, checked_bytes(count, sizeof(T))).data());
  }

  DevicePtr device = context().device;
  std::vector<Array<std::byte>> arrays;
  Compress job{};
};

namespace {

using Compressor = _n_PetscCUDAManagedCompressor;

/// CUDA loads a kernel at its first launch, and may wait for the whole device to do so. The last run leaves an
/// empty matrix.
void load_kernels(const Compressor& plan) {
  const Array<Scalar> zero(plan.device, std::vector<Scalar>{0}, "start-up");
  for (const std::size_t column_stride : {1, 0}) {
    Compress job = plan.job;
    job.dense = zero.data();
    job.column_stride = column_stride;
    job.columns = std::min(job.columns, 1U);
    launch(plan.device->queue, job);
  }
  plan.device->queue.wait();
}

template <class T>
std::vector<T> download(Queue& queue, Stream stream, const T* array, std::size_t size) {
  std::vector<T> copy(size);
  queue.copy_on(stream, copy.data(), array, size * sizeof(T), Side::host, "PetscCUDAManagedCompressorCreateMat");
  return copy;
}

}  // namespace

PetscErrorCode PetscCUDAManagedCompressorCreate(PetscInt m, PetscInt n, PetscInt capacity,
                                                PetscCUDAManagedCompressor* plan) {
  return guard(__func__, [&] {
    require_given(plan, "The address for the new plan");
    require_matrix_size(m, n);
    require(capacity >= 0 && capacity < Compress::most_entries, Failure::out_of_range, "The capacity is ", capacity,
            ", but must be from 0 to below ", Compress::most_entries);
    call(PetscCUDAManagedInitializePackage());
    auto made = std::make_unique<Compressor>();
    Compress& job = made->job;
    job.rows = static_cast<std::uint32_t>(m);
    job.columns = static_cast<std::uint32_t>(n);
    job.capacity = capacity;
    require(job.words() < Compress::most_entries, Failure::out_of_range, "An array of ", m, " by ", n,
            " is too large: the limit is 2^31 pieces of a row, of 32 columns each");
    job.marked = made->take<Compress::Word>(job.words() + 1);
    job.aside = made->take<Scalar>(capacity);
    job.marks_before = made->take<Index>(job.words() + 1);
    job.workspace = made->take<std::byte>(job.workspace_bytes());
    job.row_start = made->take<Index>(m + std::size_t{1});
    job.column = made->take<Index>(capacity);
    job.values = made->take<Scalar>(capacity);
    load_kernels(*made);
    *plan = made.release();
  });
}

PetscErrorCode PetscCUDAManagedCompressorRun(PetscCUDAManagedCompressor plan, const PetscScalar dense[],
                                             PetscCUDAManagedOrder order, PetscInt lda, PetscReal tolerance,
                                             CUstream_st* stream) {
  return guard(__func__, [&] {
    require_given(plan, "The plan");
    const bool by_rows = order == PETSC_CUDAMANAGED_ROW_MAJOR;
    require(by_rows || order == PETSC_CUDAMANAGED_COLUMN_MAJOR, Failure::out_of_range,
            "The order must be PETSC_CUDAMANAGED_ROW_MAJOR or PETSC_CUDAMANAGED_COLUMN_MAJOR");
    Compress job = plan->job;
    const std::int64_t least = by_rows ? job.columns : job.rows;
    require(lda >= least, Failure::out_of_range, "The leading dimension is ", lda, ", but must be at least ", least);
    require(tolerance >= 0, Failure::out_of_range, "The tolerance is ", tolerance, ", but must be 0 or more");
    job.dense = reinterpret_cast<const Scalar*>(dense);
    job.row_stride = by_rows ? lda : 1;
    job.column_stride = by_rows ? 1 : lda;
    job.tolerance = tolerance;
    if (job.rows > 0 && job.columns > 0) require_given(dense, "The dense array");
    require(!Buffer::borrow(plan->device, const_cast<Scalar*>(job.dense), job.operands().front().bytes).lives_on_host(),
            Failure::bad_argument, "The dense array must be in device, managed or pinned memory");
    plan->device->queue.launch_on(stream, ErasedKernel(job));
  });
}

PetscErrorCode PetscCUDAManagedCompressorGetArrays(PetscCUDAManagedCompressor plan, const PetscInt* count[],
                                                   const PetscInt* i[], const PetscInt* j[], const PetscScalar* a[]) {
  return guard(__func__, [&] {
    require_given(plan, "The plan");
    if (count) *count = plan->job.row_start + plan->job.rows;
    if (i) *i = plan->job.row_start;
    if (j) *j = plan->job.column;
    if (a) *a = reinterpret_cast<const PetscScalar*>(plan->job.values);
  });
}

// Nothing here may use the default stream, which would wait for the user's other streams.
PetscErrorCode PetscCUDAManagedCompressorCreateMat(PetscCUDAManagedCompressor plan, CUstream_st* stream, Mat* A) {
  return guard(__func__, [&] {
    require_given(plan, "The plan");
    require_given(A, "The address for the new Mat");
    const Compress& job = plan->job;
    Device& device = *plan->device;
    auto given = std::make_unique<GivenCsr>();
    given->pattern = {static_cast<std::int32_t>(job.columns),
                      download(device.queue, stream, job.row_start, job.rows + std::size_t{1})};
    const Index count = given->pattern.row_start.back();
    require(count <= job.capacity, Failure::out_of_range, "The array has ",
            count == Compress::most_entries ? "at least " : "", count, " entries to keep, but the plan's capacity is ",
            job.capacity);
    given->pattern.column = download(device.queue, stream, job.column, count);
    given->owned = {plan->device, device.shared_kind(), static_cast<std::size_t>(count), Pool::Source::fresh};
    given->values = given->owned.data();
    device.queue.copy_on(stream, given->values, job.values, count * sizeof(Scalar), Side::device, "matrix values");
    given->on_device_only = device.shared_kind() == MemoryKind::device && count > 0;
    *A = create_on_csr(std::move(given)).release();
  });
}

PetscErrorCode PetscCUDAManagedCompressorDestroy(PetscCUDAManagedCompressor* plan) {
  return guard(__func__, [&] {
    require_given(plan, "The address of the plan");
    const std::unique_ptr<Compressor> ending(std::exchange(*plan, nullptr));
    if (ending) ending->device->queue.drain();  // A graph may have run it on any stream.
  });
}
