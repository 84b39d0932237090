#include "exec/solve_log.hpp"

namespace cudamanaged {

SolveLog& solve_log() {
  static auto& log = *new SolveLog;  // Never destroyed, for solves at exit.
  return log;
}

}  // namespace cudamanaged
