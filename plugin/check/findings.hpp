#pragma once

#include <array>
#include <string>
#include <vector>

namespace check {

using Text = std::array<char, 240>;

inline constexpr std::array check_names{"race", "wrap", "slice", "solve", "direct", "benchmark"};
enum class Outcome { not_reached, passed, failed };

/// What a child process learns of one kind of memory. It lies in shared pages, so that a crash loses nothing.
struct Findings {
  const char* kind;
  Text gpu, driver, platform_class, petsc, cudss;
  Text chosen;       ///< What `auto` gave, and why.
  Text no_gpu;       ///< Why there is none.
  Text unsupported;  ///< Why this machine does not have this kind.
  Text problem;      ///< The first failure.
  std::array<Outcome, check_names.size()> outcomes;
  double axpy_gigabytes_per_second, iteration_microseconds, host_visit_microseconds;

  bool failed() const { return problem[0] != 0; }
  bool passed() const { return !failed() && outcomes.back() == Outcome::passed; }
};

/// Starts PETSc with the user's options, runs every check, and stops it.
void examine(Findings& findings, int argc, char** argv);

enum class Verdict { pass, fail, no_gpu };
Verdict verdict_on(const std::vector<Findings>& all);
std::string as_text(const std::vector<Findings>& all);
std::string as_json(const std::vector<Findings>& all);

}  // namespace check
