// PETSc's solvers that get an array, restore it at once, and go on using the pointer between operations on the Vec.
#include <petsc/private/kspimpl.h>
#include <petsc/private/tsimpl.h>

#include "intrusions/type_lists.hpp"
#include "ksp/register.hpp"
#include "vec/kept_pointers.hpp"

namespace cudamanaged {
namespace {

/// Wraps one operation of one type. `Which` tells the types of a class apart.
template <class Solver, auto Operation, int Which>
struct Keeper {
  using Function = PetscErrorCode (*)(Solver);

  static void construct(Solver solver) {
    call(original_constructor(solver));
    original_operation = std::exchange(*solver->ops.*Operation, entry<run>);
  }

  static void run(Solver solver) {
    const KeptPointers kept;
    call(original_operation(solver));
  }

  static inline Function original_constructor = nullptr;
  static inline Function original_operation = nullptr;
};

template <int Which>
void watch_krylov_method(KSPType type) {
  using Wrapper = Keeper<KSP, &_KSPOps::solve, Which>;
  Wrapper::original_constructor = krylov_constructor(type);
  if (Wrapper::original_constructor) call(KSPRegister(type, entry<Wrapper::construct>));  // Some are for reals alone.
}

}  // namespace

void watch_pointer_keeping_stepper(TSType type) {
  using Wrapper = Keeper<TS, &_TSOps::step, 0>;
  Wrapper::original_constructor = stepper_constructor(type);
  call(TSRegister(type, entry<Wrapper::construct>));
}

// Radau5 never restores its array, which holds it well enough.
void watch_pointer_keepers() {
  watch_krylov_method<0>(KSPIBCGS);
  watch_krylov_method<1>(KSPFBCGSR);
  if (PetscDefined(HAVE_SUNDIALS2)) watch_pointer_keeping_stepper(TSSUNDIALS);
}

}  // namespace cudamanaged
