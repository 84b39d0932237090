// SLEPc chooses its bases by the name of a Vec's type. Our basis reads its private header.
#pragma once

#include "petsc/errors.hpp"

#include "intrusions/linker_tables.hpp"

namespace cudamanaged {

/// SLEPc's `mat` and `svec` bases refuse Vec types that they do not know. If SLEPc is in the process, registers them
/// again, so that ours get a basis of our own, or else the `vecs` kind.
void adapt_slepc_bases();
/// Does that before any basis gets its type, which may be before there is a Vec of ours.
void watch_slepc_bases(Redirections& redirections);

/// Makes a BV one of ours. Returns false, having done nothing, if it cannot. Null unless we were built with SLEPc.
inline bool (*make_slepc_basis)(PetscObject basis) = nullptr;

/// The plugin does not link SLEPc.
template <class... Args>
void call_slepc(const char* function, Args... args) {
  call(reinterpret_cast<PetscErrorCode (*)(Args...)>(slepc_symbol(function))(args...));
}

}  // namespace cudamanaged
