#pragma once

#include <array>
#include <cstdlib>
#include <optional>

#include "memory/device.hpp"

namespace cudamanaged {

enum class Access { read, write, update };  // `write` discards the old contents.

/// One use of part of a buffer.
struct Visit {
  Side side;
  Access access;
  std::size_t offset;
  std::size_t bytes;
  const char* reason;      ///< The operation, for the counters.
  bool sparse = false;     ///< Few entries are touched, so page faults cost less than a prefetch.
  bool caught_up = false;  ///< Other code has queued nothing on the buffer since the caller last waited.
};

/// An array that the host and the device both use, and the rules for who waits for what.
///
/// Managed and pinned memory has one address. Anything else has a second copy, made on demand. Every use is
/// bracketed by acquire() and release(), and the caller need not know which it has.
class Buffer {
 public:
  /// Uninitialised memory of the device's kind.
  static Buffer allocate(const DevicePtr& device, std::size_t bytes);
  /// The user's array, of any kind, which they may touch whenever they have control. Never freed.
  static Buffer borrow(const DevicePtr& device, void* start, std::size_t bytes);
  /// A host array whose owner reports each change with note_host_write(), so that a device copy can be kept.
  static Buffer track(const DevicePtr& device, void* start, std::size_t bytes);
  /// Like track(), with the user's own device array as the second copy.
  static Buffer pair(const DevicePtr& device, void* on_host, void* on_device, std::size_t bytes);

  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Returns the address of the visited part. The host may use it at once, the device in queue order.
  std::byte* acquire(const Visit& visit);
  /// Call once the visit's work is done or, on the device, queued.
  void release(const Visit& visit);

  /// Copies `bytes` from the heap to the start of the buffer, whose other contents become undefined.
  void fill_from_host(const void* values, std::size_t bytes, const char* reason);
  /// Other code has written the host copy, at a time when no work was pending.
  void note_host_write();
  /// Other code has made both copies the same.
  void note_copies_agree() { copies_[0].current = copies_[1].current = true; }
  /// Like release(), for other code that wrote part of the device copy without an acquire().
  void adopt_device_write(const Visit& visit);

  /// Code that is not ours keeps a pointer from one acquire() until let_go().
  void hold(Side side);
  void let_go(Side side);

  /// Null for a second copy that has not been needed yet.
  std::byte* address(Side side) const { return copies_[index(side)].start; }
  std::size_t bytes() const { return bytes_; }
  bool one_address() const { return one_address_; }
  bool is_current(Side side) const { return one_address_ || copies_[index(side)].current; }
  bool borrowed() const { return borrowed_.has_value(); }
  bool lives_on_host() const { return borrowed_ == PointerInfo::Kind::heap; }
  /// Running on the device would copy the array there and back.
  bool wants_host() const { return !one_address_ && (home() == Side::host || holds_[index(Side::host)] > 0); }
  /// The user can reach the array without asking, so no work on it may outlast a call.
  bool exposed() const { return (borrowed() && !stream_ordered_) || holds_[0] + holds_[1] > 0; }
  /// The user's other streams may be at work on the array, so acquire() waits for the whole device.
  bool needs_drain() const { return device_->sync_device && exposed() && bytes_ > 0 && !lives_on_host(); }
  /// The user has taken on the ordering of their own accesses to a borrowed array.
  void set_stream_ordered(bool ordered) { stream_ordered_ = ordered; }
  /// False once a borrowed CUDA allocation has been freed. A block returned to someone's pool still counts.
  bool still_allocated() const;

 private:
  struct Copy {
    std::byte* start = nullptr;
    bool current = false;
  };
  struct FreeHeap {
    void operator()(void* memory) const { std::free(memory); }
  };

  Buffer(DevicePtr device, std::size_t bytes);
  Buffer(const DevicePtr& device, void* start, std::size_t bytes, bool borrowed, void* second_copy = nullptr);

  static std::size_t index(Side side) { return static_cast<std::size_t>(side); }
  /// The side that outsiders can touch at any time, whose copy therefore always counts as the current one.
  std::optional<Side> home() const;
  bool host_must_wait(const Visit& visit) const;
  /// Returns whether a prefetch was queued.
  bool move_pages(const Visit& visit);
  void refresh_copy(const Visit& visit);
  void transfer(Side to, std::size_t offset, std::size_t bytes, const char* reason);

  DevicePtr device_;
  std::size_t bytes_;
  Pool::Block block_;
  std::unique_ptr<void, FreeHeap> host_copy_;
  std::array<Copy, 2> copies_;
  bool one_address_ = false;
  bool managed_ = false;
  bool stream_ordered_ = false;
  std::optional<Side> pages_;
  std::optional<PointerInfo::Kind> borrowed_;
  std::array<int, 2> holds_{};
  Side first_holder_ = Side::host;
  Queue::Epoch last_write_ = 0;
  Queue::Epoch last_use_ = 0;
};

}  // namespace cudamanaged
