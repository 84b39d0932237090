#include "simulator/simulator.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "kernels/core/scalar.hpp"
#include "runtime/error.hpp"
#include "runtime/quiet_arithmetic.hpp"

namespace simulator {
namespace {

using cudamanaged::concat;
using cudamanaged::Failure;
using cudamanaged::require;

constexpr int open_page = PROT_READ | PROT_WRITE;

std::size_t index_of(Stream stream) { return reinterpret_cast<std::uintptr_t>(stream); }
const std::byte* start_of(const Operand& operand) { return static_cast<const std::byte*>(operand.start); }
bool strikes(long& countdown) { return std::exchange(countdown, std::max(countdown - 1, -1L)) == 0; }

}  // namespace

Simulator::Simulator(const Settings& settings, int gpu)
    : settings_(settings),
      space_([this](std::byte* address, bool is_write) { judge_fault(address, is_write); }),
      random_(settings.seed) {
  platform_.name = "simulated GPU";
  platform_.platform_class =
      settings.profile == Profile::linux_desktop ? Platform::Class::managed : Platform::Class::limited;
  platform_.managed_memory = settings.profile != Profile::no_managed;
  platform_.discrete = true;
  platform_.device = gpu;
  platform_.memory_bytes = settings.memory_bytes;
}

Simulator::~Simulator() {
  if (faults.fail_call_in >= 0)
    std::fprintf(stderr, "simulator: %ld calls short of the one to fail\n", faults.fail_call_in + 1);
  if (!space_.allocations().empty()) violate(concat(space_.allocations().size(), " allocations leaked"));
  if (!pinned_.empty()) violate("memory left pinned");
  if (violations_.empty()) return;
  for (const std::string& what : violations_) std::fprintf(stderr, "simulator: %s\n", what.c_str());
  std::fprintf(stderr, "simulator: the seed was %u\n", settings_.seed);
  std::_Exit(EXIT_FAILURE);
}

void Simulator::violate(const std::string& what) {
  if (std::find(violations_.begin(), violations_.end(), what) == violations_.end()) violations_.push_back(what);
}

bool Simulator::call_fails() {
  if (recording_) violate("call other than a launch during a recording");
  require(!dead_, Failure::gpu, "A kernel has died (simulated illegal address)");
  return strikes(faults.fail_call_in);
}

void Simulator::enter(const char* action) { require(!call_fails(), Failure::gpu, "Simulated failure to ", action); }

void* Simulator::allocate(MemoryKind kind, std::size_t bytes) {
  if (bytes == 0) violate("empty allocation");
  if (kind == MemoryKind::managed && !platform_.managed_memory) violate("managed allocation without support");
  const bool must_fit = kind == MemoryKind::device || (kind == MemoryKind::managed && platform_.limited());
  if (call_fails() || bytes == 0 || (must_fit && bytes > platform_.memory_bytes - bytes_on_gpu_)) return nullptr;
  if (must_fit) bytes_on_gpu_ += bytes;
  Allocation& made = space_.allocate(kind, bytes);
  made.device = platform_.device;
  guard(made);
  return made.start;
}

void Simulator::release(MemoryKind kind, void* block) noexcept {
  Allocation* const allocation = space_.find(block);
  if (!allocation || allocation->start != block || allocation->kind != kind) return violate("invalid free");
  if (!allocation->pending.empty() && !dead_) violate("free with work pending");
  const bool had_to_fit = kind == MemoryKind::device || (kind == MemoryKind::managed && platform_.limited());
  if (had_to_fit) bytes_on_gpu_ -= allocation->bytes;
  crossings_.erase(block);
  space_.release(*allocation);
}

PointerInfo Simulator::classify(const void* pointer) {
  using Kind = PointerInfo::Kind;
  enter("classify a pointer");
  const Allocation* const allocation = space_.find(pointer);
  if (!allocation) return {};
  const MemoryKind kind = allocation->kind;
  return {kind == MemoryKind::managed  ? Kind::managed
          : kind == MemoryKind::pinned ? Kind::pinned
                                       : Kind::device,
          allocation->device};
}

Stream Simulator::create_stream(bool blocking) {
  return reinterpret_cast<Stream>(streams_.create(blocking));  // NOLINT(performance-no-int-to-ptr): never followed
}

Allocation* Simulator::check_operand(const Operand& operand) {
  Allocation* const allocation = space_.find(operand.start);
  if (!allocation) {
    violate(space_.contains(operand.start) ? "kernel on freed memory" : "kernel on heap memory");
  } else if (start_of(operand) + operand.bytes > allocation->start + allocation->bytes) {
    violate("kernel past the end of an allocation");
    return nullptr;
  }
  return allocation;
}

void Simulator::note_use(Allocation& allocation, const Operand& operand, Ticket ticket, const Clock& after) {
  const PendingUse use{ticket, start_of(operand), start_of(operand) + operand.bytes, operand.written};
  bool repeats = false;
  for (PendingUse& earlier : allocation.pending) {
    const bool same_stream = earlier.ticket.stream == ticket.stream;
    if (!same_stream && !after.covers(earlier.ticket) && earlier.conflicts_with(use.start, use.end, use.written)) {
      violate("race between streams");
    }
    if (same_stream && earlier.start == use.start && earlier.end == use.end && earlier.written == use.written) {
      earlier.ticket = ticket;
      repeats = true;
    }
  }
  if (!repeats) allocation.pending.push_back(use);
}

std::unique_ptr<cudamanaged::Recording> Simulator::record(const std::function<void()>& launches) {
  enter("record a graph");
  auto recording = std::make_unique<Launches>();
  recording_ = recording.get();
  launches();
  recording_ = nullptr;
  return recording;
}

void Simulator::replay(const cudamanaged::Recording& recording, const std::vector<Operand>& indirect) {
  enter("launch a graph");
  for (auto [operands, body] : static_cast<const Launches&>(recording).kernels) {
    operands.insert(operands.end(), indirect.begin(), indirect.end());
    launch_on(cudamanaged::default_stream, operands, body);
  }
}

void Simulator::launch(const Kernel& kernel) {
  if (recording_) return recording_->kernels.push_back({kernel.operands(), kernel.serial_twin()});
  launch_on(cudamanaged::default_stream, kernel);
}

void Simulator::launch_on(Stream stream, const Kernel& kernel) {
  enter("launch a kernel");
  const std::vector<Operand> operands = kernel.operands();
  if (!strikes(faults.spoil_kernel_in)) return launch_on(stream, operands, kernel.serial_twin());
  const auto output = std::find_if(operands.begin(), operands.end(), [](auto& each) { return each.written; });
  launch_on(stream, operands, [twin = kernel.serial_twin(), spoilt = const_cast<void*>(output->start)] {
    twin();
    *static_cast<cudamanaged::Real*>(spoilt) *= cudamanaged::Real(1.001);
  });
}

void Simulator::launch_on(Stream stream, const std::vector<Operand>& operands, std::function<void()> body) {
  std::vector<Operand> used;
  std::copy_if(operands.begin(), operands.end(), std::back_inserter(used), [](auto& each) { return each.bytes > 0; });
  if (!std::all_of(used.begin(), used.end(), [this](auto& each) { return check_operand(each) != nullptr; })) return;

  const bool was_idle = idle();
  const Clock after = streams_.tail(index_of(stream));
  const bool dies = strikes(faults.kill_kernel_in);
  const Ticket ticket = streams_.queue(index_of(stream), [this, used, dies, work = std::move(body)] {
    dead_ = dead_ || dies;
    if (!dead_) run_kernel(used, work);
  });
  for (const Operand& operand : used) {
    Allocation& allocation = *space_.find(operand.start);
    note_use(allocation, operand, ticket, after);
    if (allocation.kind != MemoryKind::device) guard(allocation);
  }
  if (was_idle) guard_managed_memory();
  follow_schedule(ticket.stream);
}

void Simulator::follow_schedule(std::size_t stream) {
  if (settings_.schedule == Schedule::eager) streams_.step(stream);
  while (settings_.schedule == Schedule::random && random_() % 2 == 0) streams_.step(random_() % streams_.count());
}

/// Only the declared operands are opened, so a kernel that strays is caught too.
void Simulator::run_kernel(const std::vector<Operand>& operands, const std::function<void()>& body) {
  if (!std::all_of(operands.begin(), operands.end(), [this](auto& each) { return check_operand(each) != nullptr; })) {
    return;
  }
  for (const bool written : {false, true}) {
    for (const Operand& operand : operands) {
      if (operand.written != written) continue;
      AddressSpace::protect(start_of(operand), operand.bytes, written ? open_page : PROT_READ);
      move_pages(operand.start, operand.bytes, Side::device, written, traffic_.device_faults);
      count_crossing(operand);
    }
  }
  in_kernel_ = true;
  {
    const cudamanaged::QuietArithmetic quiet;  // A GPU has no traps.
    body();
  }
  in_kernel_ = false;
  for (const Operand& operand : operands) guard(*space_.find(operand.start));
}

bool Simulator::is_across_bus(const Allocation& allocation) const {
  return allocation.kind == MemoryKind::pinned ||
         (allocation.kind == MemoryKind::managed && settings_.profile == Profile::wsl2_host);
}

/// An operand that is written counts as crossing to the host alone, even if the kernel reads it too.
void Simulator::count_crossing(const Operand& operand) {
  const Allocation& allocation = *space_.find(operand.start);
  if (!is_across_bus(allocation)) return;
  const auto direction = operand.written ? &Crossings::to_host : &Crossings::to_device;
  crossings_[allocation.start].*direction += operand.bytes;
  if (allocation.kind == MemoryKind::managed) managed_crossings_.*direction += operand.bytes;
}

double Simulator::seconds_for(const Kernel& kernel) {
  constexpr double bus_rate = 25e9;
  constexpr double memory_rate = 1e12;
  launch(kernel);
  wait_for_stream();
  double seconds = 5e-6;
  for (const Operand& operand : kernel.operands())
    seconds +=
        static_cast<double>(operand.bytes) / (is_across_bus(*space_.find(operand.start)) ? bus_rate : memory_rate);
  return seconds;
}

void Simulator::move_pages(const void* start, std::size_t bytes, Side to, bool writes, std::uint64_t& moved) {
  Allocation* const allocation = space_.find(start);
  if (!allocation || allocation->kind != MemoryKind::managed || platform_.limited()) return;
  const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(start) - allocation->start);
  for (std::size_t k = offset / page_bytes; k <= (offset + bytes - 1) / page_bytes; ++k) {
    Page& page = allocation->pages[k];
    const bool was_elsewhere = page.is_on(other(to));
    if (was_elsewhere && !page.is_on(to)) ++moved;
    if (was_elsewhere && page.is_on(to) && writes && to == Side::device) ++traffic_.device_collapses;
    page = was_elsewhere && allocation->read_mostly && !writes ? Page{true, true} : Page::only_on(to);
  }
}

void Simulator::copy_on(Stream stream, void* to, const void* from, std::size_t bytes) {
  enter("copy an array");
  std::vector<Operand> on_device;
  for (const Operand& end : {Operand{to, bytes, true}, Operand{from, bytes, false}}) {
    if (space_.contains(end.start)) on_device.push_back(end);
  }
  if (bytes == 0) violate("empty copy");
  launch_on(stream, on_device, [=] { std::memcpy(to, from, bytes); });
  synchronize(streams_.tail(index_of(stream)));
}

bool Simulator::prefetch(const void* start, std::size_t bytes, Side to) {
  if (call_fails() || faults.refuse_hints) return false;
  const Allocation* const allocation = check_operand({start, bytes, false});
  if (!platform_.can_prefetch() || !allocation || allocation->kind != MemoryKind::managed || bytes == 0) {
    violate("invalid prefetch");
    return false;
  }
  streams_.queue(0, [=] {
    move_pages(start, bytes, to, false, traffic_.prefetched);
    if (const Allocation* const still_there = space_.find(start)) guard(*still_there);
  });
  follow_schedule(0);
  return true;
}

bool Simulator::duplicate_pages(const void* start, std::size_t bytes) {
  if (call_fails() || faults.refuse_hints) return false;
  Allocation* const allocation = check_operand({start, bytes, false});
  if (!platform_.can_prefetch() || !is_managed(start) || !allocation || allocation->start != start) {
    violate("invalid advice");
    return false;
  }
  return allocation->read_mostly = true;
}

void Simulator::collapse_pages(const void* start, std::size_t, Side side) noexcept {
  Allocation* const allocation = space_.find(start);
  if (!allocation || !std::exchange(allocation->read_mostly, false)) return violate("invalid advice");
  for (Page& page : allocation->pages) {
    if (page.is_on(side)) page = Page::only_on(side);
  }
  guard(*allocation);
}

bool Simulator::pin(void* start, std::size_t bytes) {
  if (call_fails() || faults.refuse_hints) return false;
  const bool is_whole_pages = reinterpret_cast<std::uintptr_t>(start) % page_bytes == 0;
  if (!is_whole_pages || space_.contains(start) || !pinned_.emplace(static_cast<std::byte*>(start), bytes).second)
    violate("invalid pin");
  return true;
}

void Simulator::unpin(void* start) noexcept {
  if (pinned_.erase(static_cast<std::byte*>(start)) == 0) violate("invalid pin");
}

bool Simulator::is_managed(const void* address) {
  const Allocation* const allocation = space_.find(address);
  return allocation && allocation->kind == MemoryKind::managed;
}

template <class Done>
void Simulator::forget_uses(const Done& done) {
  for (auto& [start, allocation] : space_.allocations()) {
    std::vector<PendingUse>& pending = allocation.pending;
    const auto rest = std::remove_if(pending.begin(), pending.end(), done);
    if (rest == pending.end()) continue;
    pending.erase(rest, pending.end());
    if (allocation.kind != MemoryKind::device) guard(allocation);
  }
}

void Simulator::synchronize(const Clock& event) {
  const bool was_idle = idle();
  streams_.synchronize(event);
  forget_uses([&](const PendingUse& use) { return event.covers(use.ticket); });
  if (!was_idle && idle()) guard_managed_memory();
  require(!dead_, Failure::gpu, "A kernel has died (simulated illegal address)");
}

void Simulator::wait_for(Stream stream) {
  enter("finish queued work");
  if (!strikes(faults.skip_wait_in)) synchronize(streams_.tail(index_of(stream)));
}

void Simulator::wait_for_device() {
  enter("finish queued work");
  if (!strikes(faults.skip_wait_in)) synchronize(streams_.everything());
}

void Simulator::set_mark() {
  enter("record an event");
  mark_ = streams_.tail(0);
}

void Simulator::wait_for_mark() {
  enter("finish queued work");
  if (!strikes(faults.skip_wait_in)) synchronize(mark_);
}

void Simulator::wait_for_signal(const cudamanaged::SignalWord* word, std::uint32_t tag) {
  enter("finish queued work");
  Allocation& mailbox = *space_.find(word);
  if (!std::exchange(mailbox.polled, true)) guard(mailbox);
  while (static_cast<std::uint32_t>(*word) != tag) {
    if (streams_.step(0)) continue;
    synchronize(streams_.tail(0));
    cudamanaged::fail(Failure::gpu, "A kernel finished without reporting its result");
  }
  if (strikes(faults.skip_wait_in)) return;
  Clock reading_done;
  reading_done.include(streams_.last_run(0));
  forget_uses([&](const PendingUse& use) { return !use.written && reading_done.covers(use.ticket); });
}

void Simulator::order(Stream earlier, Stream later) {
  enter("order two streams");
  if (!strikes(faults.skip_wait_in)) streams_.make_wait(index_of(later), streams_.tail(index_of(earlier)));
}

void Simulator::judge_fault(std::byte* address, bool is_write) {
  Allocation* const allocation = space_.find(address);
  if (!allocation) return violate("touch of freed memory, or past an allocation");
  if (in_kernel_) return violate("kernel outside its operands");
  if (allocation->kind == MemoryKind::device) return violate("host touch of device memory");
  if (allocation->kind == MemoryKind::managed && platform_.limited() && !idle()) {
    violate("host touch of managed memory while a class L device is busy");
  }
  for (const PendingUse& use : allocation->pending) {
    if (!use.conflicts_with(address, address + 1, is_write)) continue;
    violate(use.written ? "host touch with a write pending" : "host write with a read pending");
  }
  move_pages(address, 1, Side::host, is_write, traffic_.host_faults);
}

void Simulator::guard(const Allocation& allocation) const {
  int allowed = open_page;
  for (const PendingUse& use : allocation.pending) allowed &= use.written ? PROT_NONE : PROT_READ;
  if (allocation.polled) allowed = open_page;
  const bool locked = allocation.kind == MemoryKind::managed && platform_.limited() && !idle();
  if (locked || allocation.kind == MemoryKind::device) allowed = PROT_NONE;

  const bool tracks_pages = allocation.kind == MemoryKind::managed && !platform_.limited();
  const auto protection = [&](const Page& page) {
    return !tracks_pages ? allowed : !page.on_host ? PROT_NONE : page.on_device ? allowed & PROT_READ : allowed;
  };
  for (auto run = allocation.pages.begin(); run != allocation.pages.end();) {
    const auto end =
        std::find_if(run, allocation.pages.end(), [&](auto& page) { return protection(page) != protection(*run); });
    AddressSpace::protect(allocation.start + (run - allocation.pages.begin()) * page_bytes, (end - run) * page_bytes,
                          protection(*run));
    run = end;
  }
}

void Simulator::guard_managed_memory() {
  if (platform_.limited()) space_.protect_managed(idle() ? open_page : PROT_NONE);
}

}  // namespace simulator
