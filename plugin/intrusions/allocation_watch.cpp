#include "intrusions/allocation_watch.hpp"

#include <petscsys.h>

#include <map>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

class Watch {
 public:
  Watch() : original_(PetscTrMalloc) {
    current = this;
    PetscTrMalloc = record;
  }
  ~Watch() {
    PetscTrMalloc = original_;
    current = nullptr;
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  std::size_t size_of(const void* pointer) { return sizes_[pointer]; }

 private:
  static PetscErrorCode record(std::size_t bytes, PetscBool clear, int line, const char* function, const char* file,
                               void** result) noexcept {
    const PetscErrorCode code = current->original_(bytes, clear, line, function, file, result);
    if (code == PETSC_SUCCESS) current->sizes_[*result] = bytes;
    return code;
  }

  static inline Watch* current = nullptr;
  decltype(PetscTrMalloc) original_;
  std::map<const void*, std::size_t> sizes_;
};

bool holds() {
  constexpr std::size_t bytes = 1232;
  void* array = nullptr;
  const std::size_t seen = size_allocated_for([&] {
    call(PetscMalloc(bytes, &array));
    return array;
  });
  call(PetscFree(array));
  return seen == bytes;
}

SelfTest self_test("PetscMalloc() allocates through PetscTrMalloc", holds);

}  // namespace

std::size_t size_allocated_for(const std::function<const void*()>& create) {
  self_test.require();
  Watch watch;
  return watch.size_of(create());
}

}  // namespace cudamanaged
