#pragma once

#include <array>
#include <cstdlib>
#include <optional>

#include "memory/device.hpp"
#include "memory/guarded_pages.hpp"
#include "memory/residence.hpp"

namespace cudamanaged {

enum class Access { read, write, update };  // `write` discards the old contents.

/// On class L, when the host waits for the whole device before it touches managed memory.
enum class Wait { always, once_a_fill, done };

/// One use of part of a buffer.
struct Visit {
  Side side;
  Access access;
  std::size_t offset;
  std::size_t bytes;
  const char* reason;      ///< The operation, for the counters.
  bool sparse = false;     ///< Few entries are touched, so page faults cost less than a prefetch.
  bool caught_up = false;  ///< Other code has queued nothing on the buffer since the caller last waited.
  Wait wait = Wait::always;
};

/// An array that the host and the device both use, and the rules for who waits for what.
///
/// Managed and pinned memory has one address. Anything else has a second copy, made on demand. Every use is
/// bracketed by acquire() and release(), and the caller need not know which it has.
///
/// A *mirror* is a host copy that kernels can reach too. A *shadow* is a device copy that an array across the bus has
/// for a while, during which the array is its mirror.
///
/// An array is *kept* once the program has had a pointer to its host copy, which it may then use whenever it has
/// control. With two copies, kernels then work on a fresh upload, and what they write is copied back at once. A *lease*
/// puts both off while the program cannot run.
class Buffer {
 public:
  /// Uninitialised memory of the device's kind.
  static Buffer allocate(const DevicePtr& device, std::size_t bytes);
  /// Uninitialised memory of the kind that the user's host code and kernels share, if there is one.
  static Buffer allocate_shared(const DevicePtr& device, std::size_t bytes);
  /// A buffer whose host copy may be used unasked: a read brings that copy up to date, and a write is noted. There is
  /// room for `capacity` bytes, and starts as the current copy unless `on_device` gives the other.
  static Buffer guard(const DevicePtr& device, std::size_t bytes, std::size_t capacity, void* on_device = nullptr);
  /// The user's array, of any kind, which they may touch whenever they have control. Never freed.
  static Buffer borrow(const DevicePtr& device, void* start, std::size_t bytes);
  /// A host array whose owner reports each change with note_host_write(), so that a device copy can be kept.
  static Buffer track(const DevicePtr& device, void* start, std::size_t bytes);
  /// Borrows an array for one operation. If the array is across the bus, the kernels work on a copy.
  static Buffer stage(const DevicePtr& device, void* start, std::size_t bytes);

  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Returns the address of the visited part. The host may use it at once, the device in queue order.
  std::byte* acquire(const Visit& visit);
  /// Call once the visit's work is done or, on the device, queued.
  void release(const Visit& visit);
  /// Adds to the estimate of what kernels move across the bus, if the visit's kernels do.
  void count_crossing(const Visit& visit) const;

  /// Copies `bytes` from the heap to the start of the buffer, whose other contents become undefined.
  void fill_from_host(const void* values, std::size_t bytes, const char* reason);
  /// Other code has written the host copy, at a time when no work was pending.
  void note_host_write();
  /// Declares that the write just released leaves only zeros, so that a host copy can follow with no transfer. Nobody
  /// may write the device copy unseen.
  void note_zeroed() { zeroed_ = true; }
  bool is_zeroed() const { return zeroed_; }
  /// Records that other code has written part of the device copy, without an acquire().
  void adopt_device_write(const Visit& visit);
  /// Changes how much of a guarded buffer's capacity is in use. Other buffers stay as they are.
  void resize(std::size_t bytes);

  /// Code that is not ours keeps a pointer from one acquire() until let_go().
  void hold(Side side);
  void let_go(Side side);

  /// Who keeps the two copies of a kept array in step. A matrix does so itself, as it releases before it launches.
  enum class Upkeep { by_buffer, by_owner };
  /// Makes the array kept for good, and ends its guard.
  void keep(Upkeep upkeep, const char* reason);
  /// The program has a pointer to the device copy, so an upload could overwrite its work.
  void note_device_pointer();
  /// Whether the program may have written the host copy of a kept array since the two copies were equal. If it has a
  /// pointer to each, a checksum tells.
  bool may_have_new_host_values();
  /// Whether a visit would upload the array, and write back what it changes.
  bool crosses_for_each_visit() const { return is_kept_in_step() && !leased_ && !has_device_pointer_; }
  /// Whether the program has a pointer to this managed array, and is likely to want its pages where they now are.
  bool is_managed_at_hand() const {
    return kept_ && one_address_ && is_managed() && !has_device_pointer_ &&
           (latest_side_ == Side::host || is_hosts_to_overwrite());
  }
  /// Whether a lease would spare later visits like this one their transfers, at no great cost.
  bool wants_lease(const Visit& visit) const {
    return can_have_lease() && visit.side == Side::device && 2 * visit.bytes >= bytes_;
  }
  /// Whether the program's host copy and a device copy must be kept in step.
  bool can_have_lease() const { return is_kept_in_step() && !leased_ && !held(); }
  /// A borrowed array on the heap is worked on by the host. Between these calls it counts as kept, and may be leased.
  bool can_count_as_kept() const { return lives_on_host() && !kept_ && !held(); }
  void begin_counting_as_kept();
  void end_counting_as_kept(const char* reason);
  void begin_lease();
  void end_lease(const char* reason);

  /// Where the device has mirrors, drops an owned array's device copy for good, so that one pointer stays right for
  /// host code and kernels. A guarded buffer moves to a new address.
  void keep_only_mirror(const char* reason);
  /// Gives the array a device copy, if wants_shadow(). Until end_shadow(), the user must not touch the array unasked.
  void begin_shadow();
  void end_shadow(const char* reason);

  /// Null for a second copy that has not been needed yet.
  std::byte* address(Side side) const { return copies_[index(side)].start; }
  /// The address by which arrays are compared for overlap.
  std::byte* origin() const { return address(lives_on_host() || shadowed_ ? Side::host : Side::device); }
  std::size_t bytes() const { return bytes_; }
  bool one_address() const { return one_address_; }
  bool has_mirror() const { return !one_address_ && shared_kind_.has_value(); }
  bool is_guarded() const { return !one_address_ && guarded_.has_value() && !kept_; }
  /// True of a buffer from guard() whose device copy the program cannot reach.
  bool has_private_device_copy() const { return !one_address_ && guarded_.has_value() && !has_device_pointer_; }
  bool is_current(Side side) const { return one_address_ || copies_[index(side)].current; }
  /// Whether the host could read the array with no transfer.
  bool is_ready_on_host() const { return one_address_ ? latest_side_ == Side::host : is_current(Side::host); }
  /// Whether a read by the host would have to fetch the array.
  bool is_only_on_device() const {
    return one_address_ ? is_managed() && residence_.all_on() == Side::device && !residence_.is_on_both()
                        : !is_current(Side::host);
  }
  /// Whether the host wrote this managed array last, and could do so again with no transfer.
  bool is_hosts_to_overwrite() const { return latest_writer_ == Side::host && residence_.is_on_both(); }
  bool borrowed() const { return borrowed_.has_value(); }
  bool held() const { return holds_[0] + holds_[1] > 0; }
  bool lives_on_host() const { return borrowed_ == PointerInfo::Kind::heap; }
  /// Kernels reach the array across the bus, and should work on a copy if they visit it more than once.
  bool wants_shadow() const { return across_bus() && device_->settings.shadows_lent_arrays; }
  /// Running on the device would copy the array there and back.
  bool wants_host() const {
    return !one_address_ && ((home() == Side::host && !crosses_for_each_visit()) || holds_[index(Side::host)] > 0);
  }
  /// The user can reach the array without asking, so no work on it may outlast a call.
  bool exposed() const { return is_lent_or_held() || (kept_ && one_address_); }
  /// The user's other streams may be at work on the array, so acquire() waits for the whole device.
  bool needs_drain() const { return device_->sync_device && is_lent_or_held() && bytes_ > 0 && !lives_on_host(); }
  /// The user has taken on the ordering of their own accesses to a borrowed array.
  void set_stream_ordered(bool ordered) { stream_ordered_ = ordered; }
  /// False once a borrowed CUDA allocation has been freed. A chunk returned to someone's pool still counts.
  bool still_allocated() const;
  /// Whether another buffer stands on any of the same managed or pinned bytes.
  bool has_alias() const;
  /// Whether the address is in the host copy, and the latest visit was on the host.
  bool is_with_host(const void* address) const { return latest_side_ == Side::host && overlaps(address, 1); }
  /// True if any managed buffer of the device is_with_host() at this address.
  static bool is_managed_and_with_host(const Device& device, const void* address);

 private:
  struct Copy {
    std::byte* start = nullptr;
    bool current = false;
    Pool::Chunk chunk = {};  ///< Empty unless the copy is from the pool.
  };
  struct FreeHeap {
    void operator()(void* memory) const { std::free(memory); }
  };

  Buffer(DevicePtr device, std::size_t bytes, MemoryKind kind);
  Buffer(DevicePtr device, std::size_t bytes, std::size_t capacity, void* on_device);
  enum class Loan { borrowed, staged, tracked };
  Buffer(const DevicePtr& device, void* start, std::size_t bytes, Loan loan);

  /// A smaller array gains too little from a hint to the driver to pay for the call.
  static constexpr std::size_t least_bytes_for_hints = std::size_t{1} << 16;

  static std::size_t index(Side side) { return static_cast<std::size_t>(side); }
  Copy& copy_on(Side side) { return copies_[index(side)]; }
  bool is_managed() const { return shared_kind_ == MemoryKind::managed; }
  bool is_lent_or_held() const { return (borrowed() && !stream_ordered_ && !shadowed_) || held(); }
  bool is_kept_in_step() const { return kept_ == Upkeep::by_buffer && !one_address_ && !shadowed_; }
  bool across_bus() const;
  bool overlaps(const void* start, std::size_t bytes) const;
  /// The side that outsiders can touch at any time, whose copy therefore always counts as the current one.
  std::optional<Side> home() const;
  bool host_must_wait(const Visit& visit) const;
  /// Returns whether a prefetch was queued.
  bool move_pages(const Visit& visit);
  /// Chooses whether the prefetch for a visit copies the pages or moves them.
  void advise(const Visit& visit);
  void collapse_pages(Side side) noexcept;
  void make_copy(Side side);
  void write_back(const char* reason);
  void pin_host_copy();
  void unpin_host_copy() noexcept;
  void refresh_copy(const Visit& visit);
  void drop_device_copy();
  void join_on_host_copy();
  void transfer(Side to, std::size_t offset, std::size_t bytes, const char* reason);
  std::size_t checksum() const;
  /// Closes guarded pages as far as the state of the copies asks.
  void close_pages();
  void serve_unasked_touch(GuardedPages& pages);

  DevicePtr device_;
  std::size_t bytes_;
  std::size_t capacity_ = bytes_;
  std::array<Copy, 2> copies_;
  std::unique_ptr<void, FreeHeap> heap_copy_;
  std::optional<GuardedPages> guarded_;
  std::optional<MemoryKind> shared_kind_;  ///< The host copy's kind, if kernels can reach that copy.
  std::optional<PointerInfo::Kind> borrowed_;
  Residence residence_;
  bool one_address_ = false;
  bool shadowed_ = false;
  bool staged_ = false;
  bool zeroed_ = false;
  std::optional<Upkeep> kept_;
  bool leased_ = false;
  bool has_device_pointer_ = false;
  std::optional<std::size_t> host_checksum_;  ///< As of the latest transfer, if the program has both pointers.
  int kept_transfers_ = 0;
  bool pinned_ = false;
  bool duplicates_pages_ = false;
  bool stream_ordered_ = false;
  std::array<int, 2> holds_{};
  Side first_holder_ = Side::host;
  Side latest_side_ = Side::device;
  Side latest_writer_ = Side::device;
  Queue::Epoch last_write_ = 0;
  Queue::Epoch last_use_ = 0;
};

}  // namespace cudamanaged
