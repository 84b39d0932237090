#pragma once

#include <cstring>

#include "kernels/core/launch.hpp"
#include "memory/array.hpp"

namespace cudamanaged {

/// How a kernel hands a small result straight to the waiting host.
///
/// Each 4 bytes of the result travel with the launch's tag in one 8-byte store to pinned memory. A word that
/// shows the tag is complete, so no fence across the bus is needed.
struct Signal {
  static constexpr int max_bytes = 1280;
  static constexpr int max_words = max_bytes / 4;
  static constexpr int counters = 32;

  SignalWord* words = nullptr;   ///< Null when nobody listens.
  unsigned* arrivals = nullptr;  ///< So many counters in device memory, all zero between launches.
  std::uint32_t tag = 0;

  template <class T>
  static constexpr int words_for = sizeof(T) / 4;

  /// Sends the `slot`-th of several values of this type.
  template <class T>
  CUDAMANAGED_INLINE void send(const T& value, int slot = 0) const {
    static_assert(sizeof(T) % 4 == 0 && sizeof(T) <= max_bytes);
    std::uint32_t pieces[words_for<T>];
    memcpy(pieces, &value, sizeof(T));
    volatile SignalWord* const to = words + static_cast<std::ptrdiff_t>(slot) * words_for<T>;
    for (int k = 0; k < words_for<T>; ++k) to[k] = SignalWord{pieces[k]} << 32 | tag;
  }

  void add_operands(std::vector<Operand>& operands) const {
    operands.insert(operands.end(), {{words, words ? max_words * sizeof(SignalWord) : 0, true, Contents::signal},
                                     scratch(arrivals, counters)});
  }
};

/// A ForEach body that sends some words of device memory to the host.
struct SendWords {
  std::size_t size;
  const std::uint32_t* from;
  Signal signal;

  CUDAMANAGED_INLINE std::uint32_t load(std::size_t i) const {
    std::uint32_t word = 0;
    memcpy(&word, from + i, sizeof(word));
    return word;
  }
  CUDAMANAGED_INLINE void store(std::size_t i, std::uint32_t word) const { signal.send(word, static_cast<int>(i)); }
  std::vector<Operand> operands() const {
    std::vector<Operand> all{reading(from, size)};
    signal.add_operands(all);
    return all;
  }
};

/// The host's end of signals, and the scratch space of reductions. One exchange at a time.
class Mailbox {
 public:
  static constexpr std::size_t max_blocks = 2048;
  static constexpr std::size_t max_partial_bytes = 512;

  explicit Mailbox(const DevicePtr& device);

  Signal next_signal();
  /// A Signal with which a kernel counts its blocks in, but tells the host nothing.
  Signal silent() const { return {nullptr, arrivals_.data(), 0}; }
  /// Room for max_partial_bytes from each of max_blocks blocks.
  void* partial_results() const { return partial_results_.data(); }

  /// Room for max_partial_bytes that one kernel leaves on the device for the next, at an address that never changes.
  void* handover() const { return partial_results_.data() + max_blocks * max_partial_bytes; }

  /// Waits for the values that the latest signal's kernel sends.
  template <class T>
  void receive(T* values, int count = 1) {
    receive_words(values, count * Signal::words_for<T>);
  }

 private:
  void receive_words(void* to, int count);

  DevicePtr device_;
  Array<SignalWord> words_;
  Array<unsigned> arrivals_;
  Array<std::byte> partial_results_;
  std::uint32_t tag_ = 0;
};

}  // namespace cudamanaged
