#include "petsc/allocation_watch.hpp"

#include <petscsys.h>

#include <map>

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

}  // namespace

std::size_t size_allocated_for(const std::function<const void*()>& create) {
  Watch watch;
  return watch.size_of(create());
}

}  // namespace cudamanaged
