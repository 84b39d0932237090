#pragma once

#include <set>
#include <string>

namespace cudamanaged {

/// The words, in lower case, that PETSc will read from the command, the environment, its usual files and any file that
/// those name. The command ends with a null.
std::set<std::string> words_of_users_options(char* const* command);

}  // namespace cudamanaged
