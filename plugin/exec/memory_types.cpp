#include "exec/memory_types.hpp"

#include "exec/context.hpp"
#include "memory/buffer.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {
namespace {

void get_memory_type(const void* address, PetscMemType* type) {
  call(onward<PetscGetMemType>(address, type));
  *type = memory_type_of(address, *type);
}

}  // namespace

PetscMemType memory_type_of(const void* address, PetscMemType verdict) {
  const Context* const started = existing_context();
  const bool corrects =
      PetscMemTypeDevice(verdict) && started && Buffer::is_managed_and_with_host(*started->device, address);
  return corrects ? PETSC_MEMTYPE_HOST : verdict;
}

void class_host_views_as_host(Redirections& redirections) {
  if (PetscDefined(HAVE_CUDA)) redirections.push_back(CUDAMANAGED_REDIRECTION(PetscGetMemType, entry<get_memory_type>));
}

}  // namespace cudamanaged
