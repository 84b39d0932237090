#include "petsc/report.hpp"

#include <sstream>

#include "petsc/context.hpp"

namespace cudamanaged {
namespace {

void list(std::ostream& out, const char* title, const Counters::ByName& counts) {
  out << "  " << title << ":" << (counts.empty() ? " none" : "") << "\n";
  for (const auto& [name, count] : counts) out << "    " << name << ": " << count << "\n";
}

}  // namespace

std::string describe_run(const Context* context, int rank) {
  std::ostringstream out;
  out << "cudamanaged, rank " << rank << "\n";
  if (!context) {
    out << "  not used: choose -vec_type cudamanaged -mat_type aijcudamanaged, or the -dm_ forms of both\n";
    return out.str();
  }
  const Device& device = *context->device;
  const Counters& counted = device.counters;
  out << "  platform: " << name_of(device.platform.platform_class) << ", " << device.platform.name;
  if (device.platform.is_gpu) out << " (GPU " << device.platform.device << ")";
  out << "\n  memory: " << name_of(device.kind) << ", peak " << counted.peak_bytes << " bytes, " << counted.allocations
      << " allocations, " << counted.frees << " frees\n"
      << "  launches: " << counted.launches << ", with " << counted.graphs << " graphs recorded\n"
      << "  waits: " << counted.stream_waits << " for the stream, " << counted.device_waits << " for the device, "
      << counted.signal_waits << " for one kernel\n"
      << "  bytes copied: " << counted.copied_to_device << " to the device, " << counted.copied_to_host
      << " to the host\n"
      << "  bytes prefetched: " << counted.prefetched_to_device << " to the device, " << counted.prefetched_to_host
      << " to the host\n";
  if (counted.refused_prefetches > 0) out << "  prefetches refused: " << counted.refused_prefetches << "\n";
  if (context->options.device.verify) {
    out << "  launches verified: " << counted.verified_launches << ", and " << counted.unverified_launches
        << " not, being on the user's device memory\n";
  }
  list(out, "bytes copied or prefetched, by cause", counted.bytes_moved_by);
  list(out, "sparsity patterns, by product kernel", counted.spmv_kernels);
  list(out, "calls that ran on the host", counted.host_operations);
  return out.str();
}

}  // namespace cudamanaged
