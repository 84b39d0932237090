#include "conformance/support/user.hpp"

#include <cuda_runtime_api.h>

#include "conformance/support/slow_shift.hpp"

namespace conformance {

std::vector<Place> shared_places() {
  if (!CUDAMANAGED_MANAGED_MEMORY || !device().platform.managed_memory) return {MemoryKind::pinned};
  return {MemoryKind::managed, MemoryKind::pinned};
}

std::vector<Place> all_places() {
  std::vector<Place> places = shared_places();
  places.insert(places.end(), {MemoryKind::device, std::nullopt});
  return places;
}

UserArray::UserArray(const Place& place, const Values& values) : place_(place), size_(values.size()) {
  if (size_ == 0) return;
  const std::size_t bytes = size_ * sizeof(PetscScalar);
  data_ = static_cast<PetscScalar*>(place ? device().runtime->allocate(*place, bytes) : std::malloc(bytes));
  write(values);
}

UserArray::~UserArray() {
  if (place_ && data_) {
    device().runtime->release(*place_, data_);
  } else {
    std::free(data_);
  }
}

OwnedVec UserArray::lend(PetscInt offset, PetscInt size) const {
  OwnedVec vec;
  call(VecCreateCUDAManagedWithArray(PETSC_COMM_WORLD, 1, size, PETSC_DETERMINE, size > 0 ? data_ + offset : nullptr,
                                     vec.out()));
  return vec;
}

Values UserArray::read() const { return read_from(data_, static_cast<PetscInt>(size_)); }

void UserArray::write(const Values& values) const {
  if (place_ != MemoryKind::device || size_ == 0) {
    std::copy(values.begin(), values.end(), data_);
  } else {
    device().runtime->copy(data_, values.data(), size_ * sizeof(PetscScalar));
  }
}

namespace {

Stream make_stream(bool blocking) {
  Stream made = sim() ? sim()->create_stream(blocking) : default_stream;
  if (device().platform.is_gpu)
    EXPECT_EQ(cudaStreamCreateWithFlags(&made, blocking ? cudaStreamDefault : cudaStreamNonBlocking), cudaSuccess);
  return made;
}

}  // namespace

Stream hidden_stream() {
  static Stream stream = make_stream(false);
  return stream;
}

Stream blocking_stream() {
  static Stream stream = make_stream(true);
  return stream;
}

void wait_for(Stream stream) {
  if (sim()) sim()->wait_for(stream);
  if (device().platform.is_gpu) EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
}

void user_kernel(Stream stream, PetscScalar* out, const PetscScalar* in, PetscInt size, PetscScalar shift) {
  const SlowShift kernel{static_cast<std::size_t>(size), reinterpret_cast<Scalar*>(out),
                         reinterpret_cast<const Scalar*>(in), from_petsc(shift)};
  const auto loop = [kernel] {
    for (std::size_t i = 0; i < kernel.size; ++i) kernel.apply(i);
  };
  if (device().platform.is_gpu) {
    EXPECT_EQ(start_on_gpu(kernel, stream), cudaSuccess);
  } else if (!sim()) {
    loop();
  } else if (size > 0) {
    sim()->launch_on(stream, {writing(out, kernel.size), reading(in, kernel.size)}, loop);
  }
}

}  // namespace conformance
