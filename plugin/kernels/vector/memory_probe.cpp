#include "kernels/vector/memory_probe.hpp"

#include <algorithm>
#include <limits>

#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

/// Enough to dwarf a launch when it crosses a bus.
constexpr std::size_t probe_bytes = std::size_t{8} << 20;
/// The first pass loads the kernel, and migrates the array if anything does.
constexpr int passes = 3;

double rate_of(Runtime& runtime, MemoryKind kind) {
  const auto release = [&](Scalar* array) { runtime.release(kind, array); };
  const std::unique_ptr<Scalar, decltype(release)> array(static_cast<Scalar*>(runtime.allocate(kind, probe_bytes)),
                                                         release);
  require(array != nullptr, Failure::out_of_memory, "Could not allocate ", probe_bytes, " bytes of ", name_of(kind),
          " memory to measure its speed");
  constexpr std::size_t size = probe_bytes / sizeof(Scalar);
  if (kind == MemoryKind::managed) {  // Users' arrays start on the host too.
    runtime.wait_for_device();
    std::fill_n(array.get(), size, Scalar(0));
  }
  const ForEach<Map<formula::Scale>> kernel{{size, array.get(), {{array.get()}}, {{}, Scalar(1)}}};
  double least = std::numeric_limits<double>::max();
  for (int pass = 0; pass < passes; ++pass) least = std::min(least, runtime.seconds_for(ErasedKernel(kernel)));
  return 2 * probe_bytes / least;
}

}  // namespace

MemoryRates measure_memory(Runtime& runtime) {
  return {rate_of(runtime, MemoryKind::device), rate_of(runtime, MemoryKind::managed)};
}

}  // namespace cudamanaged
