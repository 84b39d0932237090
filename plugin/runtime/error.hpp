#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace cudamanaged {

/// Why a call failed. The PETSc layer turns each into an error code.
enum class Failure {
  out_of_memory,
  gpu,
  unsupported,
  bad_argument,
  out_of_range,
  wrong_state,
  wrong_order,
  wrong_type,
  wrong_size,
  zero_pivot,
  not_converged
};

/// A place in the plugin's source. A default argument of `{}` is the place of the call.
struct Location {
  Location(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE(),
           const char* in_function = __builtin_FUNCTION())
      : file(in_file), line(at_line), function(in_function) {}

  const char* file;
  int line;
  const char* function;
};

/// A Failure, and the place that names it.
struct Cause {
  Cause(Failure why, const char* file = __builtin_FILE(), int line = __builtin_LINE(),
        const char* function = __builtin_FUNCTION())
      : failure(why), where(file, line, function) {}
  Cause(Failure why, const Location& place) : failure(why), where(place) {}

  Failure failure;
  Location where;
};

class Error : public std::runtime_error {
 public:
  Error(const Cause& cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}
  Failure failure() const { return cause_.failure; }
  const Location& where() const { return cause_.where; }

 private:
  Cause cause_;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Kept out of line, so that a check that passes costs only its comparison.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Cause& cause, const Parts&... message) {
  throw Error(cause, concat(message...));
}

template <class... Parts>
[[gnu::always_inline]] inline void require(bool condition, const Cause& cause, const Parts&... message) {
  if (!condition) fail(cause, message...);
}

}  // namespace cudamanaged
