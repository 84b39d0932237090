// cudamanaged-check: tries each kind of memory on this machine's GPU, each in a process of its own.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "findings.hpp"

namespace {

constexpr const char* usage = R"(Usage: cudamanaged-check [--json] [PETSc options, such as -device_select 1]
Checks and times the cudamanaged types on this machine's GPU. Run it alone, not under mpiexec.
Exit status: 0 if all passed, 1 if something failed, 2 if there is no GPU.
)";
constexpr unsigned seconds_allowed = 120;

check::Findings examine_in_child(const char* kind, int argc, char** argv) {
  void* const shared =
      mmap(nullptr, sizeof(check::Findings), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = shared == MAP_FAILED ? -1 : fork();
  if (child < 0) {
    std::perror("cudamanaged-check");
    std::exit(1);
  }
  auto& findings = *static_cast<check::Findings*>(shared);
  findings.kind = kind;
  if (child == 0) {
    dup2(STDERR_FILENO, STDOUT_FILENO);  // Only the report goes to standard output.
    alarm(seconds_allowed);
    check::examine(findings, argc, argv);
    std::exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (status != 0 && !findings.failed()) {
    const char* const cause = !WIFSIGNALED(status)          ? "It ended early"
                              : WTERMSIG(status) == SIGALRM ? "It hung"
                                                            : strsignal(WTERMSIG(status));
    std::snprintf(findings.problem.data(), findings.problem.size(), "%s", cause);
  }
  return findings;
}

}  // namespace

int main(int argc, char** argv) {
  const auto take = [&](std::string_view flag) {
    const int before = argc;
    argc = static_cast<int>(std::remove(argv + 1, argv + argc, flag) - argv);
    argv[argc] = nullptr;
    return argc < before;
  };
  const bool json = take("--json");
  if (take("--help") || take("-h")) return std::fputs(usage, stdout) < 0;
  if (const auto* odd = std::find_if(argv + 1, argv + argc, [](char* word) { return !std::strncmp(word, "--", 2); });
      odd != argv + argc) {
    std::fprintf(stderr, "Unknown option %s\n%s", *odd, usage);
    return 1;
  }

  std::vector<check::Findings> all;
  for (const char* kind : {"auto", "managed", "pinned", "device"}) {
    if (!CUDAMANAGED_MANAGED_MEMORY && kind == std::string_view("managed")) continue;
    std::fprintf(stderr, "Checking %s memory\n", kind);
    all.push_back(examine_in_child(kind, argc, argv));
    if (check::verdict_on(all) == check::Verdict::no_gpu) break;
  }
  std::fputs((json ? check::as_json(all) : check::as_text(all)).c_str(), stdout);
  return static_cast<int>(check::verdict_on(all));
}
