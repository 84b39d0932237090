// Where this rank's solves ran and why, for the report. Keeping it needs no GPU.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace cudamanaged {

struct SolveLog {
  std::map<std::string, std::uint64_t> by_path;
};

SolveLog& solve_log();

inline void note_fused_solve(const std::string& path) { ++solve_log().by_path[path]; }

}  // namespace cudamanaged
