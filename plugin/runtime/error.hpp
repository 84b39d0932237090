#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace cudamanaged {

/// Why a call failed. The PETSc layer turns each into an error code.
enum class Failure { out_of_memory, gpu, unsupported, bad_argument, out_of_range, wrong_state, wrong_type, wrong_size };

class Error : public std::runtime_error {
 public:
  Error(Failure failure, const std::string& message) : std::runtime_error(message), failure_(failure) {}
  Failure failure() const { return failure_; }

 private:
  Failure failure_;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(Failure failure, const Parts&... message) {
  throw Error(failure, concat(message...));
}

template <class... Parts>
void require(bool condition, Failure failure, const Parts&... message) {
  if (!condition) fail(failure, message...);
}

}  // namespace cudamanaged
