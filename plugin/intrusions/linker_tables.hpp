// The last resort for a PETSc function that has no hook: a plugin is loaded too late to override it by name.
#pragma once

#include <cstddef>
#include <vector>

namespace cudamanaged {

enum class Callers { all, petsc };

struct Redirection {
  const char* function;
  void (*replacement)();
  Callers callers;
};

/// The replacement has the function's own type.
#define CUDAMANAGED_REDIRECTION(function, replacement, callers) \
  Redirection { #function, reinterpret_cast<void (*)()>(static_cast<decltype(&(function))>(replacement)), callers }

using Redirections = std::vector<Redirection>;

/// Sends calls of PETSc's functions, from the program and the libraries loaded so far, to their replacements. The
/// plugin's own calls are left alone. Returns false if PETSc binds its calls of itself, which then stay as they are.
bool redirect_calls(const Redirections& redirections);

/// Extends the latest redirect_calls() to the libraries that have been loaded since.
void redirect_new_libraries();
/// An error if PETSc's tables were rewritten, and yet its calls do not follow them.
void require_working_redirections();
/// What the latest redirect_calls() returned.
bool redirections_reach_petsc();

/// The machine code of one of PETSc's exported functions.
class PetscCode {
 public:
  explicit PetscCode(const char* function);
  bool contains(const void* address) const;

 private:
  const void* start_;
  std::size_t bytes_ = 0;
};

/// Whether a call that will return to this address comes from outside PETSc, or through PETSc's Fortran interface.
bool is_users_call(const void* return_address);

/// Whether the function is one that PETSc exports, and so not the user's or a wrapper of theirs.
bool is_exported_by_petsc(const void* function);

}  // namespace cudamanaged
