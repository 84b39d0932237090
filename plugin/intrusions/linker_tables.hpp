// The last resort for a PETSc function that has no hook: a plugin is loaded too late to override it by name.
#pragma once

#include <type_traits>
#include <vector>

#include "intrusions/redirected_functions.hpp"
#include "petsc/callers.hpp"

namespace cudamanaged {

struct Redirection {
  using Function = void (*)();

  const char* function;
  Function replacement;
  Callers callers;
  /// Tells the replacement of the one before it, if the function has several.
  void (*link)(Function earlier) = nullptr;
};

/// What a replacement in this file calls to carry on: an earlier replacement of the function, or else the function.
template <auto Function>
static auto onward = Function;

template <auto Function>
static void link_onward(Redirection::Function earlier) {
  onward<Function> = reinterpret_cast<decltype(Function)>(earlier);
}

#define CUDAMANAGED_CALLERS_OF(name) std::integral_constant<Callers, redirected_callers(name).value()>()

/// The replacement has the function's own type.
#define CUDAMANAGED_REDIRECTION(function, replacement)                                                   \
  Redirection {                                                                                          \
    #function, reinterpret_cast<Redirection::Function>(static_cast<decltype(&(function))>(replacement)), \
        CUDAMANAGED_CALLERS_OF(#function), link_onward<function>                                         \
  }

using Redirections = std::vector<Redirection>;

/// Of several replacements for one function, the last in the list is called first.
///
/// Sends calls of the functions, from the program and its libraries, loaded now or later, to their replacements. The
/// plugin's own calls are left alone, and so is any slot that leads to other code than the function. Returns false if
/// PETSc binds its calls of itself, which then stay as they are.
bool redirect_calls(const Redirections& redirections);

/// Extends the latest redirect_calls() to calls of SLEPc and of the C library, from libraries that have been loaded
/// since.
void redirect_new_libraries();
/// An error if PETSc's tables were rewritten, and yet its calls do not follow them.
void require_working_redirections();
/// What the latest redirect_calls() returned.
bool redirections_reach_petsc();

}  // namespace cudamanaged
