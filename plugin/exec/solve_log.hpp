// Where this rank's solves ran and why, for the report. Keeping it needs no GPU.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include "exec/advice.hpp"

namespace cudamanaged {

struct SolveLog {
  std::map<std::string, std::uint64_t> by_path;  ///< Fused solves.

  // The outermost solves on PETSc's own types, under the switch.
  std::uint64_t whole = 0, preconditioner_only = 0, on_cpu = 0;
  std::map<std::string, std::uint64_t> not_whole;  ///< By the solver, and why.
  std::uint64_t inner = 0;                         ///< Merged solves inside those that were not whole.
  bool has_led = false;                            ///< This rank was the first of one of those solves.

  std::map<std::string, std::uint64_t> factorisations;  ///< Large complete ones, by where they ran and why.
  std::map<std::string, std::uint64_t> methods;         ///< What was replaced, or given back and why.
  Costs of_gamg;                                        ///< In its set-ups for new patterns.
  std::set<std::string> advice;                         ///< What no counter shows.
};

SolveLog& solve_log();

inline void note_fused_solve(const std::string& path) { ++solve_log().by_path[path]; }

}  // namespace cudamanaged
