// The simulator's memory: real pages, protected so that every host touch that matters comes to our attention.
#pragma once

#include <map>
#include <optional>

#include "memory/fault_trap.hpp"
#include "runtime/runtime.hpp"

namespace simulator {

using cudamanaged::MemoryKind;
using cudamanaged::Side;

inline constexpr std::size_t page_bytes = 4096;

/// A place in one stream's order of work.
struct Ticket {
  std::size_t stream;
  std::uint64_t number;
};

/// Part of an allocation, touched by work that the host has not synchronised with.
struct PendingUse {
  Ticket ticket;
  const std::byte* start;
  const std::byte* end;
  bool written;

  bool conflicts_with(const std::byte* from, const std::byte* to, bool writes) const {
    return (written || writes) && from < end && start < to;
  }
};

/// Where a page of managed memory is. It is nowhere until its first touch.
struct Page {
  bool on_host = false;
  bool on_device = false;

  bool is_on(Side side) const { return side == Side::host ? on_host : on_device; }
  static Page only_on(Side side) { return {side == Side::host, side == Side::device}; }
};

struct Allocation {
  MemoryKind kind;
  std::byte* start;
  std::size_t bytes;
  int device = 0;
  std::vector<Page> pages = {};
  std::vector<PendingUse> pending = {};
  bool read_mostly = false;  ///< A read copies a page, and only a write takes it from the other side.
  bool polled = false;       ///< Holds signal words, which the host reads while kernels write them.
};

/// Addresses are never reused, and a closed page follows each block.
class AddressSpace {
 public:
  /// Told of a touch on a closed page of ours, which is then opened so that the program can go on.
  using FaultHandler = std::function<void(std::byte* address, bool is_write)>;

  explicit AddressSpace(FaultHandler on_fault);
  ~AddressSpace();
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;

  /// Filled with NaNs, and open.
  Allocation& allocate(MemoryKind kind, std::size_t bytes);
  void release(Allocation& allocation);
  /// Null for an address outside every live allocation.
  Allocation* find(const void* address);
  /// True for freed blocks and guard pages too.
  bool contains(const void* address) const;
  std::map<const std::byte*, Allocation>& allocations() { return allocations_; }

  /// Takes mprotect's flags, and widens the range to whole pages.
  static void protect(const std::byte* start, std::size_t bytes, int protection);
  /// All managed memory in one call, with the gaps in it.
  void protect_managed(int protection) const { protect(arena_, managed_end_, protection); }

 private:
  FaultHandler on_fault_;
  std::byte* arena_;
  std::size_t managed_end_ = page_bytes;  ///< Managed memory fills the first half of the arena.
  std::size_t others_end_;
  std::map<const std::byte*, Allocation> allocations_;
  cudamanaged::FaultTrap trap_;
};

}  // namespace simulator
