// What the switch's hooks share.
#pragma once

#include <algorithm>
#include <string_view>
#include <tuple>

#include "exec/sharing.hpp"
#include "intrusions/linker_tables.hpp"
#include "intrusions/parent_names.hpp"
#include "petsc/handles.hpp"
#include "petsc/options.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {

/// Whether the user has named another type than ours for this object, by this option.
template <class Handle>
bool has_named_type(Handle handle, const char* option) {
  const char* type = nullptr;
  PetscBool named = PETSC_FALSE;
  call(PetscOptionsFindPair(object(handle)->options, object(handle)->prefix, option, &type, &named));
  return named && !names_our_type(type);
}

/// Whether the switch takes an object of this size. Where ranks merge it takes none, and a large one starts the GPU.
bool takes_size(MPI_Comm comm, PetscInt64 rows);

/// Our name for one of PETSc's CUDA types, and any other name as it is.
inline const char* without_stock_cuda(const char* type) {
  constexpr std::pair<std::string_view, const char*> names[] = {{VECCUDA, VECCUDAMANAGED},
                                                                {VECSEQCUDA, VECSEQCUDAMANAGED},
                                                                {VECMPICUDA, VECMPICUDAMANAGED},
                                                                {MATAIJCUSPARSE, MATAIJCUDAMANAGED},
                                                                {MATSEQAIJCUSPARSE, MATSEQAIJCUDAMANAGED},
                                                                {MATMPIAIJCUSPARSE, MATMPIAIJCUDAMANAGED},
                                                                {MATSOLVERCUSPARSE, MATSOLVERCUDAMANAGED}};
  for (const auto& [stock, ours] : names) {
    if (type && type == stock) return ours;
  }
  return type;
}

template <class... Args>
auto last_of(Args... args) {
  return std::get<sizeof...(Args) - 1>(std::tuple(args...));
}

/// SLEPc is among the users, but is no part of the program.
enum class Hooked { programs_calls, users_calls, all_calls };

/// While the switch is on, sends a function's calls to `Handler::handle(next, args...)`. Calling `next` with the
/// function's arguments does what the call would otherwise have done.
template <auto Function, class Handler, Hooked calls, class Type = decltype(Function)>
class Hook;
template <auto Function, class Handler, Hooked calls, class... Args>
class Hook<Function, Handler, calls, PetscErrorCode (*)(Args...)> {
 public:
  static PetscErrorCode run(Args... args) {
    const void* const caller = __builtin_return_address(0);
    bool applies =
        calls == Hooked::all_calls || (calls == Hooked::users_calls ? is_users_call : is_programs_call)(caller);
    if (const PetscErrorCode code = guard(nullptr, [&] { applies = applies && switch_is_on(); })) return code;
    if (!applies) return onward<Function>(args...);
    return guard(nullptr, [&] { Handler::handle(next, args...); });
  }

 private:
  static void next(Args... args) { call(onward<Function>(args...)); }
};

#define CUDAMANAGED_HOOK(function, Handler, calls) \
  redirections.push_back(CUDAMANAGED_REDIRECTION(function, (Hook<function, Handler, Hooked::calls>::run)))

}  // namespace cudamanaged
