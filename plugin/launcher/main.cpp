// cudamanaged-run: starts a PETSc program with the plugin loaded and -cudamanaged set. The libraries are in ../lib.
#include <petscconf.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "launcher/users_options.hpp"

namespace {

namespace fs = std::filesystem;

constexpr const char* usage =
    "Usage: cudamanaged-run [OPTIONS] PROGRAM [ARGUMENTS...]\n"
    "Runs a PETSc program on the GPU. It works under mpiexec, and PROGRAM may be python.\n"
    "  --fastest  let the plugin's multigrid take the place of gamg, BoomerAMG and ml\n"
    "  --view     report what ran where, when the program ends\n"
    "  --version  print the version\n"
    "  --help     print this text\n";

template <class... Parts>
[[noreturn]] void refuse(const Parts&... reason) {
  ((std::cerr << "cudamanaged-run: ") << ... << reason) << "\n";
  std::exit(2);
}

/// The user's own setting comes last, and so wins.
void prepend(const char* variable, const std::string& text, char separator) {
  const char* const old = std::getenv(variable);
  setenv(variable, (old && *old != 0 ? text + separator + old : text).c_str(), 1);
}

fs::path find_library(const char* file) {
  const fs::path path = fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / file;
  if (!fs::exists(path))
    refuse(path.string(), " is missing. Keep this file in the bin folder of its installation, or link to it");
  return path;
}

/// Of two values for one option PETSc keeps the later, so the plugin takes an option that the user has left free.
std::string loading_option(char* const* command) {
  const std::string loader = find_library(CUDAMANAGED_LOADER_FILE);
  if (loader.find_first_of(",:\"$[") != std::string::npos)
    refuse("PETSc cannot load ", loader, ", whose path has one of , : \" $ [. Install it elsewhere");
  const std::set<std::string> words = cudamanaged::words_of_users_options(command);
  const auto is_taken = [&](const std::string& name) { return words.count("-" + name) + words.count(name + ":") > 0; };
  if (is_taken("dll_append") && is_taken("dll_prepend"))
    refuse("both -dll_append and -dll_prepend are in use. List all of your libraries in one of them, with commas");
  return (is_taken("dll_prepend") ? "-dll_append \"" : "-dll_prepend \"") + loader + "\"";
}

void put_off_petscs_start_of_cuda() {
#if defined(PETSC_HAVE_CUDA)
  const std::string library = find_library(CUDAMANAGED_PRELOAD_FILE);
  if (library.find(' ') != std::string::npos) return;  // The linker splits its list there.
  prepend("LD_PRELOAD", library, ':');
  prepend("ASAN_OPTIONS", "verify_asan_link_order=0", ':');  // A sanitised program would refuse to start.
#endif
}

int launch(char** command) {
  std::string options = "-cudamanaged ";
  while (*command && **command == '-') {
    const std::string_view option = *command++;
    if (option == "--") break;
    if (option == "--view") {
      options += "-cudamanaged_view ";
    } else if (option == "--fastest") {
      options += "-cudamanaged_methods fastest ";
    } else if (option == "--help" || option == "-h" || option == "--version") {
      std::cout << (option == "--version" ? "cudamanaged-run " CUDAMANAGED_VERSION "\n" : usage);
      return 0;
    } else {
      refuse(option, " is not an option of cudamanaged-run. For PETSc's options, the program comes first");
    }
  }
  if (!*command) {
    std::cerr << usage;
    return 2;
  }
  prepend("PETSC_OPTIONS", options + loading_option(command), ' ');
  put_off_petscs_start_of_cuda();
  execvp(*command, command);
  const int cause = errno;
  std::cerr << "cudamanaged-run: " << *command << ": " << std::strerror(cause) << "\n";
  return cause == ENOENT ? 127 : 126;  // As a shell does.
}

}  // namespace

int main(int, char** arguments) {
  try {
    return launch(arguments + 1);
  } catch (const std::exception& error) {
    std::cerr << "cudamanaged-run: " << error.what() << "\n";
    return 2;
  }
}
