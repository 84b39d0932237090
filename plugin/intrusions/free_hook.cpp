#include "intrusions/free_hook.hpp"

#include <unordered_map>

#include "intrusions/self_test.hpp"

namespace cudamanaged {
namespace {

/// Never destroyed, so that leaked Mats call no CUDA at exit.
auto& given_arrays() {
  static auto& map = *new std::unordered_map<const void*, std::shared_ptr<Buffer>>;
  return map;
}

decltype(PetscTrFree) petsc_free = nullptr;

PetscErrorCode free_either(void* array, int line, const char* function, const char* file) {
  const bool may_be_ours = array && reinterpret_cast<std::uintptr_t>(array) % allocation_alignment == 0;
  return may_be_ours && given_arrays().erase(array) > 0 ? PETSC_SUCCESS : petsc_free(array, line, function, file);
}

void stop_intercepting_free() {
  if (!given_arrays().empty() || PetscTrFree != free_either) return;
  PetscTrFree = std::exchange(petsc_free, nullptr);
}

void intercept_free() {
  if (PetscTrFree == free_either) return;
  petsc_free = std::exchange(PetscTrFree, free_either);
  call(PetscRegisterFinalize(entry<stop_intercepting_free>));
}

bool holds() {
  // The array is PETSc's own, so nothing is harmed if the hook is missed.
  static decltype(PetscTrFree) original = nullptr;
  static const void* freed = nullptr;
  OwnedMat mat = probe_matrix(MATSEQAIJ, 1);
  PetscScalar* values = nullptr;
  call(MatSeqAIJGetCSRAndMemType(mat, nullptr, nullptr, &values, nullptr));
  freed = values;
  original = std::exchange(PetscTrFree, [](void* array, int line, const char* function, const char* file) {
    if (array == freed) freed = nullptr;
    return original(array, line, function, file);
  });
  call(MatDestroy(mat.out()));
  PetscTrFree = original;
  return values && !freed;
}

SelfTest self_test("an AIJ matrix frees its values, as an array of their own, through PetscTrFree", holds);

}  // namespace

void give_to_petsc(const void* array, std::shared_ptr<Buffer> buffer) {
  self_test.require();
  intercept_free();
  given_arrays()[array] = std::move(buffer);
}

std::shared_ptr<Buffer> buffer_given_as(const void* array) {
  const auto found = given_arrays().find(array);
  return found == given_arrays().end() ? nullptr : found->second;
}

void take_from_petsc(const void* array) { given_arrays().erase(array); }

}  // namespace cudamanaged
