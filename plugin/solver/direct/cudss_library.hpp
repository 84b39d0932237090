// Finds and loads cuDSS, which needs no GPU.
#pragma once

#include <string>
#include <vector>

namespace cudamanaged {

class CudssLibrary {
 public:
  /// The library that load() has found, or null.
  static const CudssLibrary* loaded();
  /// Takes the first of the files that loads and has the right version. Returns why none does, or nothing.
  static std::string load(const std::vector<std::string>& files);
  static void forget();
  /// Where the loader, pip and conda put it. `prefixes` are further installations to look in.
  static std::vector<std::string> usual_files(std::vector<std::string> prefixes);
  static std::string install_command();

  /// Throws if the library lacks the function.
  void* function(const char* name) const;

  void* handle;
  std::string version;
};

}  // namespace cudamanaged
