// The public calls that share a matrix's CSR arrays with the user.
#include "api/arguments.hpp"
#include "mat/dense/array.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/given_csr.hpp"
#include "mat/storage/parts.hpp"
#include "petsccudamanaged.h"

using namespace cudamanaged;

namespace {

void require_our_type(Mat mat) {
  require_given(mat, "The Mat");
  take_if_merging(mat);
  require(is_our_aij(mat), Failure::wrong_type, "The Mat has type ", type_name_of(mat),
          ", not aijcudamanaged. Use -mat_type aijcudamanaged, or MatConvert()");
}

Parts our_parts(Mat mat) {
  require_our_type(mat);
  require(mat->assembled, Failure::wrong_state, "The Mat must be assembled");
  return Parts(mat);
}

/// Null for the off-diagonal part of a sequential matrix.
SeqMatrix* part_of(const Parts& parts, MatCUDAManagedBlock which) {
  require(which == MAT_CUDAMANAGED_DIAGONAL || which == MAT_CUDAMANAGED_OFF_DIAGONAL, Failure::out_of_range,
          "The block must be MAT_CUDAMANAGED_DIAGONAL or MAT_CUDAMANAGED_OFF_DIAGONAL");
  return static_cast<std::size_t>(which) < parts.size() ? &parts[which] : nullptr;
}

void note_device_write(const char* function, const Parts& parts, const std::vector<SeqMatrix*>& written) {
  Edit edit(function, parts, {}, Side::device);
  for (SeqMatrix* part : written) part->reach(edit, Access::write);
  edit.finish(0, Edit::Then::nothing);
}

template <class Entry>
PetscErrorCode get(const char* function, Mat mat, MatCUDAManagedBlock which, PetscInt* entries,
                   const PetscInt** row_start, const PetscInt** column, Entry** values) {
  return guard(function, [&] {
    SeqMatrix* const part = part_of(our_parts(mat), which);
    if (entries) *entries = part ? part->csr().entries() : 0;
    if (row_start) *row_start = part ? part->pattern()->shared_row_start(part->csr()) : nullptr;
    if (column) *column = part ? part->pattern()->shared_column(part->csr()) : nullptr;
    const Access access = std::is_const_v<Entry> ? Access::read : Access::update;
    Scalar* const start = part ? part->lend(function, access) : nullptr;
    if (values) *values = reinterpret_cast<Entry*>(start);
  });
}

PetscErrorCode restore(const char* function, Mat mat, MatCUDAManagedBlock which, Access access) {
  return guard(function, [&] {
    const Parts parts = our_parts(mat);
    SeqMatrix* const part = part_of(parts, which);
    if (!part) return;
    part->take_back(function, access);
    if (access != Access::read) note_device_write(function, parts, {part});
  });
}

template <class T>
std::vector<T> copy_to_host(const T* array, std::size_t size, const char* name) {
  Operation operation(name, {}, Side::host);
  const T* const readable = operation.borrow(array, size);
  std::vector<T> copy(readable, readable + size);
  operation.finish(0);
  return copy;
}

}  // namespace

PetscErrorCode MatCreateSeqAIJCUDAManagedWithArrays(MPI_Comm comm, PetscInt m, PetscInt n, const PetscInt i[],
                                                    const PetscInt j[], PetscScalar a[], Mat* A) {
  constexpr const char* name = "MatCreateSeqAIJCUDAManagedWithArrays";
  return guard(name, [&] {
    require_given(A, "The address for the new Mat");
    require(size_of(comm) == 1, Failure::bad_argument, "The communicator must have one process. Use COO for more");
    require_matrix_size(m, n);
    call(PetscCUDAManagedInitializePackage());
    auto given = std::make_unique<GivenCsr>();
    given->pattern = {static_cast<std::int32_t>(n), copy_to_host(i, m + std::size_t{1}, name)};
    const auto entries = static_cast<std::size_t>(std::max<PetscInt>(given->pattern.row_start.back(), 0));
    given->pattern.column = copy_to_host(j, entries, name);
    if (entries > 0) require_given(a, "The array of values");
    given->values = reinterpret_cast<Scalar*>(a);
    given->on_device_only =
        !Buffer::borrow(context().device, a, entries * sizeof(Scalar)).address(Side::host) && entries > 0;
    context().device->queue.wait();
    *A = create_on_csr(std::move(given)).release();
  });
}

PetscErrorCode MatCUDAManagedSetPreallocationCSR(Mat A, const PetscInt i[], const PetscInt j[]) {
  constexpr const char* name = "MatCUDAManagedSetPreallocationCSR";
  return guard(name, [&] {
    require_our_type(A);
    call(PetscLayoutSetUp(A->rmap));
    call(PetscLayoutSetUp(A->cmap));
    const std::vector<PetscInt> starts =
        i ? copy_to_host(i, A->rmap->n + std::size_t{1}, name) : std::vector<PetscInt>();
    const bool are_starts =
        i && starts.front() == 0 && std::is_sorted(starts.begin(), starts.end()) && (j || starts.back() == 0);
    require(on_all_ranks(comm_of(A), are_starts), Failure::bad_argument,
            "On each rank, the starts of the rows must begin at 0 and not decrease, and neither array may be NULL");
    std::vector<PetscInt> columns = copy_to_host(j, starts.back(), name);
    const auto is_column = [A](PetscInt column) { return column >= 0 && column < A->cmap->N; };
    require(on_all_ranks(comm_of(A), std::all_of(columns.begin(), columns.end(), is_column)), Failure::out_of_range,
            "A column index is outside the matrix's ", A->cmap->N, " columns");
    std::vector<PetscInt> rows;
    rows.reserve(columns.size());
    for (PetscInt row = 0; row < A->rmap->n; ++row) rows.resize(starts[row + 1], A->rmap->rstart + row);
    call(MatSetPreallocationCOO(A, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
  });
}

PetscErrorCode MatCUDAManagedMarkModified(Mat A) {
  return guard(__func__, [&] {
    if (A && is_our_dense(A)) {
      VecState::of(DenseArray::of(A).entries()).note_write_through_kept_pointer();
      return call(PetscObjectStateIncrease(object(A)));
    }
    const Parts parts = our_parts(A);
    context().device->queue.wait();
    std::vector<SeqMatrix*> on_device;
    for (SeqMatrix* part : parts) {
      if (!part->values_on_heap()) on_device.push_back(part);
    }
    note_device_write("MatCUDAManagedMarkModified", parts, on_device);
    for (SeqMatrix* part : parts) {
      if (part->values_on_heap()) part->watch.assume_changed();
    }
  });
}

PetscErrorCode MatCUDAManagedGetCSR(Mat A, MatCUDAManagedBlock block, PetscInt* nz, const PetscInt* i[],
                                    const PetscInt* j[], PetscScalar* a[]) {
  return get(__func__, A, block, nz, i, j, a);
}

PetscErrorCode MatCUDAManagedGetCSRRead(Mat A, MatCUDAManagedBlock block, PetscInt* nz, const PetscInt* i[],
                                        const PetscInt* j[], const PetscScalar* a[]) {
  return get(__func__, A, block, nz, i, j, a);
}

PetscErrorCode MatCUDAManagedRestoreCSR(Mat A, MatCUDAManagedBlock block) {
  return restore(__func__, A, block, Access::update);
}

PetscErrorCode MatCUDAManagedRestoreCSRRead(Mat A, MatCUDAManagedBlock block) {
  return restore(__func__, A, block, Access::read);
}
