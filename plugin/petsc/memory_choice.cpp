#include "petsc/memory_choice.hpp"

#include <cmath>
#include <utility>

#include "kernels/vector/memory_probe.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

struct Choice {
  MemoryRequest memory;
  std::string reason;
};

std::string describe(const MemoryRates& rates) {
  return concat("(kernels move ", std::lround(rates.managed / 1e9), " GB/s in it, and ",
                std::lround(rates.device / 1e9), " GB/s in device memory)");
}

Choice choose_unasked(Runtime& runtime) {
  const Platform& platform = runtime.platform();
  if (!CUDAMANAGED_MANAGED_MEMORY) return {MemoryRequest::device, "this build has no managed memory"};
  if (!platform.managed_memory) return {MemoryRequest::mirrored, "this GPU has no managed memory"};
  if (platform.platform_class == Platform::Class::host) return {MemoryRequest::managed, "kernels run on the CPU"};
  if (!platform.discrete) return {MemoryRequest::managed, "the GPU shares the host's memory"};
  if (!platform.limited()) return {MemoryRequest::managed, "managed memory migrates on this class of platform"};
  const MemoryRates rates = measure_memory(runtime);
  if (rates.managed_stays_on_host())
    return {MemoryRequest::mirrored, "managed memory stays on the host " + describe(rates)};
  return {MemoryRequest::managed, "managed memory moves to the GPU " + describe(rates)};
}

void require_managed_memory(const Platform& platform) {
  require(CUDAMANAGED_MANAGED_MEMORY, Failure::unsupported,
          "This build has no managed memory. Use -cudamanaged_memory device or pinned, or configure with "
          "-DCUDAMANAGED_MANAGED_MEMORY=ON");
  require(platform.managed_memory, Failure::unsupported, platform.name,
          " does not support managed memory. Use -cudamanaged_memory device or pinned");
}

}  // namespace

std::string choose_memory(Options& options, Runtime& runtime) {
  const Platform& platform = runtime.platform();
  const bool unasked = options.memory == MemoryRequest::automatic;
  const auto [memory, reason] = unasked ? choose_unasked(runtime) : Choice{options.memory, "it was asked for"};
  if (memory == MemoryRequest::managed) require_managed_memory(platform);

  DeviceSettings& settings = options.device;
  settings.kind = memory == MemoryRequest::managed  ? MemoryKind::managed
                  : memory == MemoryRequest::pinned ? MemoryKind::pinned
                                                    : MemoryKind::device;
  if (memory == MemoryRequest::mirrored)
    settings.mirror = CUDAMANAGED_MANAGED_MEMORY && platform.managed_memory ? MemoryKind::managed : MemoryKind::pinned;
  // Whoever asks for device memory on class L has seen managed memory be slow, and a needless copy costs little.
  settings.managed_stays_on_host = platform.limited() && platform.discrete && settings.kind == MemoryKind::device;
  settings.shadows_lent_arrays = unasked || settings.kind == MemoryKind::device;
  return reason;
}

const char* memory_name(const DeviceSettings& settings) {
  return settings.mirror ? "mirrored" : name_of(settings.kind);
}

}  // namespace cudamanaged
