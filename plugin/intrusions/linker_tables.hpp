// The last resort for a PETSc function that has no hook: a plugin is loaded too late to override it by name.
#pragma once

#include <vector>

#include "petsc/callers.hpp"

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

/// Sends calls of the functions, from the program and the libraries loaded so far, to their replacements. The plugin's
/// own calls are left alone, and so is any slot that leads to other code than the function. Returns false if PETSc
/// binds its calls of itself, which then stay as they are.
bool redirect_calls(const Redirections& redirections);

/// Extends the latest redirect_calls() to the libraries that have been loaded since.
void redirect_new_libraries();
/// An error if PETSc's tables were rewritten, and yet its calls do not follow them.
void require_working_redirections();
/// What the latest redirect_calls() returned.
bool redirections_reach_petsc();

}  // namespace cudamanaged
