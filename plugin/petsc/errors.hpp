// Inside the plugin errors are exceptions. They become PETSc error codes wherever PETSc or the user calls in.
#pragma once

#include <petscsys.h>

#include "runtime/error.hpp"

namespace cudamanaged {

/// An error that PETSc has already reported.
struct PetscFailure {
  PetscErrorCode code;
  Location where;
};

inline void call(PetscErrorCode code, const Location& where = {}) {
  if (code != PETSC_SUCCESS) throw PetscFailure{code, where};
}

void call_mpi(int code, const Location& where = {});

/// Reports the exception that is being caught as a PETSc error, under the given name or else the thrower's.
PetscErrorCode report_exception(const char* function) noexcept;

template <class Body>
PetscErrorCode guard(const char* function, Body&& body) noexcept {
  try {
    body();
    return PETSC_SUCCESS;
  } catch (...) {
    return report_exception(function);
  }
}

template <auto Function>
struct Entry;

template <class... Args, void (*Function)(Args...)>
struct Entry<Function> {
  static PetscErrorCode run(Args... args) {
    return guard(nullptr, [&] { Function(args...); });
  }
};

/// A function that throws, in the form that PETSc's tables take.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::run;

}  // namespace cudamanaged
