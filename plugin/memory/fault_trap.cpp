#include "memory/fault_trap.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

namespace cudamanaged {
namespace {

using Calls = std::array<void*, 64>;

bool is_on_alternate_stack() {
  stack_t stack{};
  return sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_ONSTACK) != 0;
}

}  // namespace

struct FaultTrap::Handler {
  /// Never destroyed: a fault can come at exit.
  static Handler& get() {
    static Handler& handler = *new Handler;
    return handler;
  }

  static bool is_installed() {
    struct sigaction now{};
    sigaction(SIGSEGV, nullptr, &now);
    return now.sa_sigaction == handle;
  }

  /// A handler that reports an overflow of the stack needs ours on the alternate stack too.
  int programs_stack_flag() const { return programs.sa_flags & SA_ONSTACK; }

  static void install(int stack_flag) {
    struct sigaction action{};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_NODEFER | stack_flag;
    sigaction(SIGSEGV, &action, nullptr);
  }

  /// Faults on our pages arise in ordinary loads and stores, never inside the allocator, so this may lock and allocate.
  bool serve(std::byte* address, void* machine) {
    const std::lock_guard lock(mutex);
    const auto after = by_start.upper_bound(address);
    if (after == by_start.begin()) return false;
    const FaultTrap& trap = *std::prev(after)->second;
    if (address >= trap.start_ + trap.bytes_) return false;
    if (programs_stack_flag() != 0 && is_on_alternate_stack()) {
      install(0);  // That stack is too small for CUDA, so the touch must fault again on the ordinary one.
      return true;
    }
    try {
      trap.on_fault_(address, machine);
    } catch (const std::exception& error) {
      stop(error.what());
    }
    if (programs_stack_flag() != 0) install(SA_ONSTACK);
    return true;
  }

  void pass_on(int signal, siginfo_t* info, void* machine) {
    // A handler that was installed unseen may pass faults back to this one. It may also leave by longjmp().
    static thread_local std::pair<const siginfo_t*, const void*> passing;
    const void* const frame = __builtin_frame_address(0);
    const bool has_come_back = passing.first == info && std::less()(frame, passing.second);
    const struct sigaction next = programs;
    if ((next.sa_flags & SA_RESETHAND) != 0) programs = {};
    if (has_come_back || next.sa_handler == SIG_DFL || next.sa_handler == SIG_IGN) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
      return;
    }
    sigset_t blocked = next.sa_mask;  // Until our handler returns.
    if ((next.sa_flags & SA_NODEFER) == 0) sigaddset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    passing = {info, frame};
    (next.sa_flags & SA_SIGINFO) != 0 ? next.sa_sigaction(signal, info, machine) : next.sa_handler(signal);
    passing = {};
  }

  static void handle(int signal, siginfo_t* info, void* machine) {
    const int error_number = errno;
    const bool ours = info->si_code == SEGV_ACCERR && get().serve(static_cast<std::byte*>(info->si_addr), machine);
    if (!ours) get().pass_on(signal, info, machine);
    errno = error_number;
  }

  std::recursive_mutex mutex;
  std::map<const std::byte*, const FaultTrap*> by_start;
  struct sigaction programs{};
};

FaultTrap::FaultTrap(const std::byte* start, std::size_t bytes, OnFault on_fault)
    : start_(start), bytes_(bytes), on_fault_(std::move(on_fault)) {
  const std::lock_guard lock(Handler::get().mutex);
  Handler::get().by_start.emplace(start_, this);
  reclaim();
}

FaultTrap::~FaultTrap() {
  Handler& handler = Handler::get();
  const std::lock_guard lock(handler.mutex);
  handler.by_start.erase(start_);
  if (handler.by_start.empty() && Handler::is_installed()) sigaction(SIGSEGV, &handler.programs, nullptr);
}

std::size_t FaultTrap::count() { return Handler::get().by_start.size(); }

void FaultTrap::reclaim() {
  Handler& handler = Handler::get();
  const std::lock_guard lock(handler.mutex);
  if (handler.by_start.empty() || Handler::is_installed()) return;
  sigaction(SIGSEGV, nullptr, &handler.programs);
  Handler::install(handler.programs_stack_flag());
}

int FaultTrap::set_action(int signal, const struct sigaction* action, struct sigaction* old) noexcept {
  if (signal != SIGSEGV) return sigaction(signal, action, old);
  Handler& handler = Handler::get();
  const std::lock_guard lock(handler.mutex);
  if (handler.by_start.empty()) return sigaction(signal, action, old);
  reclaim();
  const struct sigaction before = handler.programs;
  if (action && action->sa_sigaction != Handler::handle) handler.programs = *action;
  if (old) *old = before;
  Handler::install(handler.programs_stack_flag());
  return 0;
}

bool FaultTrap::touched_by_cuda() {
  Calls calls{};
  return std::any_of(calls.begin(), calls.begin() + backtrace(calls.data(), calls.size()), [](void* address) {
    Dl_info place{};
    return dladdr(address, &place) != 0 && std::strstr(place.dli_fname, "libcuda.so") != nullptr;
  });
}

void FaultTrap::stop(const char* message) {
  std::fprintf(stderr, "cudamanaged: %s\n", message);
  Calls calls{};
  backtrace_symbols_fd(calls.data(), backtrace(calls.data(), calls.size()), STDERR_FILENO);
  std::abort();
}

}  // namespace cudamanaged
