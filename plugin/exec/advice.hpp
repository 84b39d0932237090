// What a user could change to keep more of a run on the GPU.
#pragma once

#include <set>
#include <string>

#include "memory/counters.hpp"

namespace cudamanaged {

/// What runs on the host or is moved, by cause.
struct Costs {
  struct Cost {
    Counters::Count host_calls = 0, host_bytes = 0, moved_bytes = 0;
  };

  /// Adds what the counters hold, or with `sign` -1 takes it away.
  void add(const Counters& counted, int sign = 1);

  std::map<std::string_view, Cost> by_cause;
  Counters::Count remade_patterns = 0;
};

/// The report's last part: the three costliest causes, each with its remedy, and then `more`. What `gamg` has cost in
/// its set-up is one cause, since the program has no say in its parts.
std::string advise(const Counters& counted, const std::set<std::string>& more = {}, const Costs& of_gamg = {});

}  // namespace cudamanaged
