// Inside the plugin errors are exceptions. They become PETSc error codes wherever PETSc or the user calls in.
#pragma once

#include <petscsys.h>

#include "runtime/error.hpp"

namespace cudamanaged {

/// An error that PETSc has already reported.
struct PetscFailure {
  PetscErrorCode code;
};

inline void call(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw PetscFailure{code};
}

void call_mpi(int code);

/// For use in a catch block.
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
    return guard("cudamanaged", [&] { Function(args...); });
  }
};

/// A function that throws, in the form that PETSc's tables take.
template <auto Function>
inline constexpr auto entry = &Entry<Function>::run;

}  // namespace cudamanaged
