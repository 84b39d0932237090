#pragma once

#include <set>
#include <string>

#include "memory/counters.hpp"

namespace cudamanaged {

/// The last lines of -cudamanaged_view: the three costliest host operations or copies, each with its remedy.
std::string advise(const Counters& counted, const std::set<std::string>& more = {});

}  // namespace cudamanaged
