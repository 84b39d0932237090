#include "solver/direct/cudss_library.hpp"
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include "runtime/error.hpp"
#include "solver/direct/cudss_interface.hpp"

namespace cudamanaged {

namespace {

constexpr int cuda_major = CUDART_VERSION / 1000;

/// Never destroyed, since factors may be freed while the program exits.
std::optional<CudssLibrary>& current() {
  static auto& library = *new std::optional<CudssLibrary>;
  return library;
}

/// The folders in an installation that pip puts packages in.
void add_package_folders(const std::filesystem::path& prefix, std::vector<std::filesystem::path>& folders) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(prefix / "lib", ignored)) {
    if (entry.path().filename().string().rfind("python3", 0) != 0) continue;
    for (const char* name : {"site-packages", "dist-packages"}) folders.push_back(entry.path() / name);
  }
}

}  // namespace

const CudssLibrary* CudssLibrary::loaded() { return current() ? &current().value() : nullptr; }

void CudssLibrary::forget() { current().reset(); }

std::string CudssLibrary::load(const std::vector<std::string>& files) {
  forget();
  std::string why_not = concat(cudss::file_name, " was not found");
  for (const std::string& file : files) {
    void* const handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle && file != cudss::file_name) why_not = dlerror();
    if (!handle) continue;
    auto* const get = reinterpret_cast<cudss::GetProperty*>(dlsym(handle, "cudssGetProperty"));
    int major = 0;
    int minor = 0;
    const bool is_cudss = get && get(MAJOR_VERSION, &major) == cudss::Status::success &&
                          get(MINOR_VERSION, &minor) == cudss::Status::success;
    if (is_cudss && major == cudss::major_version) {
      current() = {handle, concat(major, ".", minor)};
      return "";
    }
    why_not = is_cudss
                  ? concat(file, " is cuDSS ", major, ".", minor, ", and version ", cudss::major_version, " is needed")
                  : file + " is not cuDSS";
  }
  return why_not;
}

std::vector<std::string> CudssLibrary::usual_files(std::vector<std::string> prefixes) {
  namespace fs = std::filesystem;
  Dl_info plugin{};
  dladdr(reinterpret_cast<void*>(current), &plugin);
  const fs::path installation = fs::path(plugin.dli_fname).parent_path() / "..";
  std::vector<fs::path> packages{installation / ".."};  // For a wheel.
  prefixes.insert(prefixes.end(), {installation, "/usr/local"});
  for (const auto& [variable, below] : {std::pair("VIRTUAL_ENV", ""), {"CONDA_PREFIX", ""}, {"HOME", "/.local"}}) {
    if (const char* const value = std::getenv(variable)) prefixes.push_back(concat(value, below));
  }
  std::vector<fs::path> folders;
  for (const std::string& prefix : prefixes) {
    folders.push_back(fs::path(prefix) / "lib");
    add_package_folders(prefix, packages);
  }
  for (const fs::path& package : packages) folders.push_back(package / concat("nvidia/cu", cuda_major, "/lib"));

  std::vector<std::string> files{cudss::file_name};
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (fs::exists(folder / cudss::file_name, ignored)) files.push_back(folder / cudss::file_name);
  }
  return files;
}

std::string CudssLibrary::install_command() {
  return concat("pip install \"nvidia-cudss-cu", cuda_major, "==", cudss::major_version, ".*\"");
}

void* CudssLibrary::function(const char* name) const {
  void* const found = dlsym(handle, name);
  require(found != nullptr, Failure::unsupported, "cuDSS ", version, " lacks the function ", name);
  return found;
}

}  // namespace cudamanaged
