#include "exec/signal_handlers.hpp"

#include "memory/fault_trap.hpp"

namespace cudamanaged {
namespace {

/// `flags` are those that the C library's function stands for.
template <sighandler_t (*Original)(int, sighandler_t), unsigned flags>
sighandler_t set_handler(int number, sighandler_t handler) noexcept {
  if (number != SIGSEGV || handler == SIG_ERR) return onward<Original>(number, handler);
  struct sigaction action{};
  struct sigaction old{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  return FaultTrap::set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

}  // namespace

void redirect_signal_handlers(Redirections& redirections) {
  redirections.insert(
      redirections.end(),
      {CUDAMANAGED_REDIRECTION(sigaction, FaultTrap::set_action),
       CUDAMANAGED_REDIRECTION(signal, (set_handler<signal, SA_RESTART>)),
       // What signal() means in strict ISO C.
       CUDAMANAGED_REDIRECTION(__sysv_signal, (set_handler<__sysv_signal, SA_RESETHAND | SA_NODEFER>))});
}

}  // namespace cudamanaged
