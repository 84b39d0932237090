#include "exec/report.hpp"

#include <numeric>
#include <sstream>

#include "exec/advice.hpp"
#include "exec/context.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"
#include "petsc/handles.hpp"
#include "petsc/memory_choice.hpp"

namespace cudamanaged {
namespace {

template <class Name>
void list(std::ostream& out, const char* title, const std::map<Name, Counters::Count>& counts) {
  out << "  " << title << ":" << (counts.empty() ? " none" : "") << "\n";
  for (const auto& [name, count] : counts) out << "    " << name << ": " << count << "\n";
}

void list(std::ostream& out, const char* title, const Counters::Traffic& traffic) {
  out << "  " << title << ": " << traffic.to_device << " to the device, " << traffic.to_host << " to the host\n";
  for (const auto& [name, bytes] : traffic.by_cause) out << "    " << name << ": " << bytes << "\n";
}

void list_merged_solves(std::ostream& out) {
  const SolveLog& log = solve_log();
  out << "  merged solves: " << log.whole << " whole, " << log.preconditioner_only << " preconditioner only, "
      << log.on_cpu << " on the CPU\n";
  for (const auto& [reason, count] : log.not_whole) out << "    " << reason << ": " << count << "\n";
  if (log.inner > 0) out << "    inner solves that were merged on their own: " << log.inner << "\n";
}

/// A leader speaks for the ranks that share its GPU.
std::string name_ranks(int rank) {
  const std::vector<int>& ranks = Sharing::of_this_rank().ranks;
  if (!merges_ranks() || ranks.size() < 2 || ranks.front() != rank) return concat("rank ", rank);
  if (ranks.back() - rank + 1 == static_cast<int>(ranks.size())) return concat("ranks ", rank, " to ", ranks.back());
  return std::accumulate(ranks.begin() + 1, ranks.end(), concat("ranks ", rank),
                         [](const std::string& list, int next) { return concat(list, ", ", next); });
}

/// The ranks' texts in order on the first rank, and nothing on the others.
std::string gather(const std::string& text) {
  const int length = static_cast<int>(text.size());
  std::vector<int> lengths(PetscGlobalSize);
  call_mpi(MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, PETSC_COMM_WORLD));
  std::vector<int> starts(PetscGlobalSize + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(starts.back(), ' ');
  call_mpi(MPI_Gatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, 0,
                       PETSC_COMM_WORLD));
  return all;
}

}  // namespace

void print_report(const std::string& text, bool on_every_rank) {
  const std::string whole = on_every_rank ? gather(text) : text;
  if (whole.empty()) return;
  std::fflush(PETSC_STDOUT);
  std::fputs(whole.c_str(), PETSC_STDOUT);
  std::fflush(PETSC_STDOUT);
}

std::string describe_run(const Context* context, int rank) {
  std::ostringstream out;
  const SolveLog& log = solve_log();
  if (merges_ranks() && !Sharing::of_this_rank().leads && !context && !log.has_led) return "";
  out << "cudamanaged, " << name_ranks(rank) << "\n";
  if (merges_ranks() || log.whole + log.preconditioner_only > 0) list_merged_solves(out);
  if (!log.factorisations.empty()) list(out, "direct factorisations", log.factorisations);
  if (!log.methods.empty()) list(out, "changes of method", log.methods);
  if (!context) {
    out << (merges_ranks()   ? "  the GPU was not used\n"
            : switch_is_on() ? "  not used: each object was under -cudamanaged_min_rows, or had another type\n"
                             : "  not used: add -cudamanaged, or start the program with cudamanaged-run\n");
    return out.str() + (log.advice.empty() ? "" : advise({}, log.advice));
  }
  const Device& device = *context->device;
  const Counters& counted = device.counters;
  out << "  platform: " << name_of(device.platform.platform_class) << ", " << device.platform.name;
  if (device.platform.platform_class != Platform::Class::host) out << " (GPU " << device.platform.device << ")";
  out << "\n  memory: " << memory_name(device.settings) << ", peak " << counted.peak_bytes << " bytes, "
      << counted.allocations << " allocations, " << counted.frees << " frees\n"
      << "    because " << context->options.memory_reason << "\n"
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
  list(out, "bytes paged with no prefetch (estimated)", counted.paged);
  list(out, "bytes that kernels used across the bus (estimated)", counted.in_place);
  list(out, "bytes of messages through pinned buffers", counted.messages);
  list(out, "sparsity patterns, by product kernel", counted.spmv_kernels);
  list(out, "fused solves, by path", solve_log().by_path);
  list(out, "calls that ran on the host", counted.host_operations);
  // A program whose ranks merge assembles on the host by design, and has no objects of ours.
  const bool only_merged = merges_ranks() && counted.host_operations.empty();
  return out.str() + advise(only_merged ? Counters() : counted, log.advice, only_merged ? Costs() : log.of_gamg);
}

}  // namespace cudamanaged
