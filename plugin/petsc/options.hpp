#pragma once

#include <petscsys.h>

#include <cstdint>

#include "kernels/spmv/plan.hpp"
#include "memory/device.hpp"

namespace cudamanaged {

enum class Backend { automatic, cuda, host };
enum class MemoryRequest { automatic, managed, pinned, device, mirrored };

enum class MergeRequest { automatic, always, never };

struct Options {
  DeviceSettings device;  ///< What follows from the memory request is filled in by choose_memory().
  MemoryRequest memory = MemoryRequest::automatic;
  std::string memory_reason;
  Backend backend = Backend::automatic;
  SpmvRequest spmv = SpmvRequest::automatic;
  std::string cudss;  ///< A path, `none`, or empty to search.
  bool check_lent_arrays = false;
  bool view = false;
};

/// Whether -cudamanaged is given. Unlike the rest, this option is read at each use, and starts no GPU.
bool switch_is_on();
/// Turns the switch off for good, whatever the options say.
void disable_switch();
/// The global size from which the switch takes an object that is spread over so many ranks.
std::int64_t switch_min_rows(int ranks);

/// Whether the user has set that size.
bool has_given_min_rows();

/// -cudamanaged_merge_ranks, which is read at each use too. With no least size, `auto` is `always`.
MergeRequest merge_request();

/// Whether the switch is on with -cudamanaged_methods fastest.
bool may_change_method();

/// Keeps -options_left from listing the options whose names start so, after their dash.
void mark_options_used(PetscOptions options, const std::string& start);

// Stand in for PetscOptionsPush() and PetscOptionsPop(). A database that does not name the switch or its settings
// inherits them from the one that it covers.
void push_options(PetscOptions options);
void pop_options();

/// Reads the -cudamanaged_* options, and lists them under -help.
Options read_options();

}  // namespace cudamanaged
