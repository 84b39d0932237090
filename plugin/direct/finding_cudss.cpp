#include "direct/finding_cudss.hpp"
#include <dlfcn.h>
#include <filesystem>
#include "exec/solve_log.hpp"
#include "petsc/callers.hpp"
#include "solver/builder.hpp"
#include "solver/direct/cudss_interface.hpp"
#include "solver/direct/cudss_library.hpp"
#include "solver/direct/host_threads.hpp"

namespace cudamanaged {

namespace {

namespace fs = std::filesystem;

std::string search() {
  Dl_info petsc{};
  dladdr(inside_petsc(), &petsc);
  const std::string why_not =
      CudssLibrary::load(CudssLibrary::usual_files({fs::path(petsc.dli_fname).parent_path().parent_path()}));
  return why_not.empty() || why_not.find("cuDSS") != std::string::npos ? why_not : "cuDSS is missing: " + why_not;
}

void load(const std::string& request) {
  static auto& latest = *new std::optional<std::pair<std::string, std::string>>;  // A request, and what came of it.
  if (!latest || latest->first != request) {
    latest.reset();
    CudssLibrary::forget();
    std::error_code ignored;
    const fs::path file = fs::is_directory(request, ignored) ? fs::path(request) / cudss::file_name : fs::path(request);
    const std::string why_not = request == "none" ? "-cudamanaged_cudss is none"
                                : request.empty() ? search()
                                                  : CudssLibrary::load({fs::absolute(file)});
    require(why_not.empty() || request.empty() || request == "none", Failure::bad_argument,
            "-cudamanaged_cudss names no usable cuDSS: ", why_not);
    latest.emplace(request, why_not);
  }
  if (request.empty() && !latest->second.empty())
    solve_log().advice.insert("large direct solves would run on the GPU after: " + CudssLibrary::install_command());
  if (!latest->second.empty()) throw Refusal{latest->second};
  // A library that the user has named may need no GPU.
  if (request.empty() && !context().device->platform.is_gpu) throw Refusal{"there is no GPU"};
}

}  // namespace

std::string ready_cudss(Group& group) {
  cpu_set_t own;
  CPU_ZERO(&own);
  sched_getaffinity(0, sizeof(own), &own);
  cpu_set_t cores = own;
  for (cpu_set_t& others : group.all_gather(own)) CPU_OR(&cores, &cores, &others);
  constexpr int most_for_few_ranks = 16;  // Ranks that are bound to nothing may not be alone on a large machine.
  set_host_threads(cores, std::clamp(CPU_COUNT(&cores), 1, std::max(group.size(), most_for_few_ranks)));
  group.on_leader([] { load(read_options().cudss); });
  try {
    group.agree_asleep();
  } catch (const Refusal& refusal) {
    return refusal.reason;
  }
  return "";
}

}  // namespace cudamanaged
