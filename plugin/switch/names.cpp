// The program asks an object's type, and gets the name that it would have without the switch.
#include "intrusions/parent_names.hpp"
#include "switch/hooks.hpp"
#include "switch/switch.hpp"

namespace cudamanaged {
namespace {

struct GivesType {
  template <class Next, class Handle>
  static void handle(Next next, Handle handle, const char** type) {
    next(handle, type);
    *type = name_for_program(object(handle), *type);
  }
};

}  // namespace

void switch_names(Redirections& redirections) {
  CUDAMANAGED_HOOK(VecGetType, GivesType, programs_calls);
  CUDAMANAGED_HOOK(MatGetType, GivesType, programs_calls);
  CUDAMANAGED_HOOK(PetscObjectGetType, GivesType, programs_calls);
  CUDAMANAGED_HOOK(MatGetVecType, GivesType, programs_calls);
  CUDAMANAGED_HOOK(DMGetVecType, GivesType, programs_calls);
  CUDAMANAGED_HOOK(DMGetMatType, GivesType, programs_calls);
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscOptionsPush, entry<push_options>));
  redirections.push_back(CUDAMANAGED_REDIRECTION(PetscOptionsPop, entry<pop_options>));
}

}  // namespace cudamanaged
