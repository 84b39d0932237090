#include "simulator/memory.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <csignal>
#include <cstring>

#include "runtime/error.hpp"

namespace simulator {
namespace {

using cudamanaged::Failure;
using cudamanaged::require;

constexpr std::size_t arena_bytes = std::size_t{1} << 40;
constexpr int untouched = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

std::size_t whole_pages(std::size_t bytes) { return (bytes + page_bytes - 1) / page_bytes * page_bytes; }

std::byte* reserve_arena() {
  void* const start = mmap(nullptr, arena_bytes, PROT_NONE, untouched, -1, 0);
  require(start != MAP_FAILED, Failure::wrong_state, "The simulator could not reserve its memory");
  return static_cast<std::byte*>(start);
}

#if defined(__x86_64__)
bool was_write(const mcontext_t& machine) {
  constexpr int write_fault = 2;  // In the processor's error code.
  return (machine.gregs[REG_ERR] & write_fault) != 0;
}
#elif defined(__aarch64__)
/// Linux leaves the exception syndrome register in one of a chain of records.
bool was_write(const mcontext_t& machine) {
  constexpr std::uint64_t write_not_read = 1U << 6U;
  for (const unsigned char* place = machine.__reserved;;) {
    const auto& record = *reinterpret_cast<const esr_context*>(place);
    if (record.head.magic == ESR_MAGIC) return (record.esr & write_not_read) != 0;
    if (record.head.size == 0) std::abort();
    place += record.head.size;
  }
}
#else
#error "The simulator can tell a write from a read only on x86-64 and AArch64"
#endif

}  // namespace

AddressSpace::AddressSpace(FaultHandler on_fault)
    : on_fault_(std::move(on_fault)),
      arena_(reserve_arena()),
      others_end_(arena_bytes / 2),
      trap_(arena_, arena_bytes, [this](std::byte* address, void* machine) {
        const bool is_write = was_write(static_cast<ucontext_t*>(machine)->uc_mcontext);
        protect(address, 1, is_write ? PROT_READ | PROT_WRITE : PROT_READ);
        on_fault_(address, is_write);
      }) {}

AddressSpace::~AddressSpace() { munmap(arena_, arena_bytes); }

Allocation& AddressSpace::allocate(MemoryKind kind, std::size_t bytes) {
  std::size_t& end = kind == MemoryKind::managed ? managed_end_ : others_end_;
  std::byte* const start = arena_ + end;
  end += whole_pages(bytes) + page_bytes;
  require(managed_end_ <= arena_bytes / 2 && others_end_ <= arena_bytes, Failure::out_of_memory,
          "The simulator has run out of addresses");
  protect(start, bytes, PROT_READ | PROT_WRITE);
  std::memset(start, 0xff, bytes);
  Allocation& made = allocations_.emplace(start, Allocation{kind, start, bytes}).first->second;
  made.pages.resize(whole_pages(bytes) / page_bytes);
  return made;
}

void AddressSpace::release(Allocation& allocation) {
  if (mmap(allocation.start, whole_pages(allocation.bytes), PROT_NONE, untouched | MAP_FIXED, -1, 0) == MAP_FAILED)
    std::abort();
  allocations_.erase(allocation.start);
}

Allocation* AddressSpace::find(const void* address) {
  const auto* const byte = static_cast<const std::byte*>(address);
  const auto after = allocations_.upper_bound(byte);
  if (after == allocations_.begin()) return nullptr;
  Allocation& before = std::prev(after)->second;
  return byte < before.start + before.bytes ? &before : nullptr;
}

bool AddressSpace::contains(const void* address) const {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(arena_) < arena_bytes;
}

void AddressSpace::protect(const std::byte* start, std::size_t bytes, int protection) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(start) % page_bytes;
  require(mprotect(const_cast<std::byte*>(start) - lead, whole_pages(lead + bytes), protection) == 0,
          Failure::out_of_memory, "The simulator could not protect a page: ", std::strerror(errno));
}

}  // namespace simulator
