#pragma once

namespace cudamanaged {

/// Sends every call of a shared library's function, from the program and the libraries loaded so far, to another.
/// The last resort for a PETSc function that has no hook: a plugin is loaded too late to override it by name.
/// The plugin's own calls are left alone.
void redirect_calls(const char* function, void (*replacement)());

}  // namespace cudamanaged
