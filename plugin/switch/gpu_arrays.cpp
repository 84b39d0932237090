// Where ranks merge, objects stay PETSc's own. A program may still hand them arrays that are on the GPU.
#include "mat/storage/identity.hpp"
#include "switch/hooks.hpp"
#include "switch/switch.hpp"
#include "vec/type.hpp"

namespace cudamanaged {

namespace {

constexpr const char* count_as = "cudamanaged_coo_count";

bool is_host_object(Mat mat) { return mat && !is_ours(mat); }
bool is_host_object(Vec vec) { return is_standard(vec); }

template <class Entry>
class OnHost {
 public:
  /// The array itself, unless it is on the GPU.
  OnHost(const Entry* array, PetscCount count) : array_(array) {
    if (count <= 0 || !is_on_gpu(array)) return;
    copy_.resize(count);
    context().device->queue.copy(copy_.data(), array, copy_.size() * sizeof(Entry), Side::host, "COO");
    array_ = copy_.data();
  }

  Entry* data() const { return const_cast<Entry*>(array_); }

 private:
  const Entry* array_;
  std::vector<Entry> copy_;
};

struct Preallocates {
  template <class Next, class Handle, class... Lists>
  static void handle(Next next, Handle handle, PetscCount count, Lists... lists) {
    if (!merges_ranks() || !is_host_object(handle)) return next(handle, count, lists...);
    next(handle, count, OnHost<PetscInt>(lists, count).data()...);
    attach(handle, count_as, std::make_unique<PetscCount>(count));
  }
};

struct SetsValues {
  template <class Next, class Handle>
  static void handle(Next next, Handle handle, const PetscScalar* values, InsertMode mode) {
    const PetscCount* const count = is_host_object(handle) ? attached<PetscCount>(handle, count_as) : nullptr;
    next(handle, OnHost<PetscScalar>(values, count ? *count : 0).data(), mode);
  }
};

struct Places {
  template <class Next>
  static void handle(Next next, Vec vec, const PetscScalar* array) {
    if (merges_ranks() && is_standard(vec) && is_on_gpu(array)) convert_vec(vec);
    next(vec, array);
  }
};

}  // namespace

bool is_on_gpu(const void* array) {
  if (!array || !existing_context()) return is_gpu_memory(array);
  const PointerInfo::Kind kind = context().device->runtime->classify(array).kind;
  return kind == PointerInfo::Kind::device || kind == PointerInfo::Kind::managed;
}

void switch_gpu_arrays(Redirections& redirections) {
  CUDAMANAGED_HOOK(MatSetPreallocationCOO, Preallocates, all_calls);
  CUDAMANAGED_HOOK(MatSetPreallocationCOOLocal, Preallocates, all_calls);
  CUDAMANAGED_HOOK(VecSetPreallocationCOO, Preallocates, all_calls);
  CUDAMANAGED_HOOK(MatSetValuesCOO, SetsValues, all_calls);
  CUDAMANAGED_HOOK(VecSetValuesCOO, SetsValues, all_calls);
  CUDAMANAGED_HOOK(VecPlaceArray, Places, all_calls);
}

}  // namespace cudamanaged
