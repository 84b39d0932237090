#pragma once

#include <map>
#include <mutex>
#include "kernels/sparse/device_csr.hpp"
#include "solver/direct/cudss_interface.hpp"
#include "solver/direct/cudss_library.hpp"

namespace cudamanaged {

/// One matrix in cuDSS, which gets its memory from our pool. If cuDSS fails, a call throws a Refusal.
class CudssSolver {
 public:
  /// The arrays are in device memory, and outlast this.
  struct Arrays {
    DeviceRows pattern;
    const Scalar *values, *b;
    Scalar* x;
  };

  /// Requires a loaded library. `matches` moves large entries to the diagonal first, which takes time on the host.
  CudssSolver(DevicePtr device, const Arrays& arrays, cudss::Type type, bool matches);

  /// Reorders. The values must be there.
  void analyse() { execute(cudss::Phase::analysis, "reorder the matrix"); }
  /// Returns how many small pivots were replaced.
  int factor();
  void solve(bool transposed);
  /// False if cuDSS does not give them.
  bool get_pivots(Scalar* on_device);
  std::int64_t factor_entries() { return fact<std::int64_t>(cudss::Fact::factor_entries); }

 private:
  /// The chunks that cuDSS has, by their starts.
  struct Loans {
    static int take(void* loans, void** start, std::size_t bytes, Stream);
    static int give_back(void* loans, void* start, std::size_t bytes, Stream);

    DevicePtr device;
    std::mutex mutex = {};
    std::map<void*, Array<std::byte>> chunks = {};
  };
  using Object = std::shared_ptr<void>;

  void execute(cudss::Phase phase, const char* purpose);
  void set(cudss::Setting setting, int value);
  template <class T>
  T fact(cudss::Fact which) {
    T value{};
    get(which, &value, sizeof(value));
    return value;
  }
  bool get(cudss::Fact which, void* to, std::size_t bytes);

  CudssLibrary library_;
  Loans loans_;
  std::size_t rows_;
  Object handle_, config_, matrix_, b_, x_, data_;
};

}  // namespace cudamanaged
