// Each of the simulator's rules, with a program that breaks it and one that keeps it.
#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "runtime/error.hpp"
#include "simulator/simulator.hpp"

namespace simulator {
namespace {

using cudamanaged::default_stream;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::size_t count = 2 * page_bytes / sizeof(double);
constexpr std::size_t bytes = count * sizeof(double);

class Machine {
 public:
  explicit Machine(Profile profile, Schedule schedule = Schedule::lazy) : sim({profile, schedule, 7, 16 * bytes}) {}
  ~Machine() {
    sim.faults = {};
    try {
      sim.wait_for_device();
    } catch (const cudamanaged::Error&) {  // NOLINT(bugprone-empty-catch): one test kills the device
    }
    for (const auto& [kind, block] : blocks_) sim.release(kind, block);
    EXPECT_THAT(sim.take_violations(), IsEmpty());
  }
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;

  double* array(MemoryKind kind = MemoryKind::managed) {
    return static_cast<double*>(blocks_.emplace_back(kind, sim.allocate(kind, bytes)).second);
  }
  void fill(double* x, double value, Stream stream = default_stream, std::size_t size = count) {
    sim.launch_on(stream, {{x, size * sizeof(double), true}}, [=] { std::fill_n(x, size, value); });
  }
  void read(const double* x, Stream stream = default_stream) {
    sim.launch_on(stream, {{x, bytes, false}}, [] {});
  }
  void expect_legal() { EXPECT_THAT(sim.take_violations(), IsEmpty()); }
  void expect_caught(const char* rule) { EXPECT_THAT(sim.take_violations(), ElementsAre(HasSubstr(rule))); }

  Simulator sim;

 private:
  std::vector<std::pair<MemoryKind, void*>> blocks_;
};

double peek(const double* x) {
  const double value = *static_cast<const volatile double*>(x);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return value;
}

void poke(double* x) {
  *static_cast<volatile double*>(x) = 1;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

class AnySchedule : public testing::TestWithParam<Schedule> {};
INSTANTIATE_TEST_SUITE_P(Simulator, AnySchedule, testing::Values(Schedule::lazy, Schedule::eager, Schedule::random));

TEST_P(AnySchedule, AReadWaitsForAWrite) {
  for (const MemoryKind kind : {MemoryKind::managed, MemoryKind::pinned}) {
    Machine m(Profile::linux_desktop, GetParam());
    double* const x = m.array(kind);
    m.fill(x, 2);
    peek(x);
    m.expect_caught("write pending");
    m.fill(x, 3);
    m.sim.wait_for_stream();
    EXPECT_EQ(peek(x), 3);
    m.expect_legal();
  }
}

TEST_P(AnySchedule, AWriteWaitsForARead) {
  Machine m(Profile::linux_desktop, GetParam());
  double* const x = m.array();
  m.read(x);
  peek(x);
  m.expect_legal();
  poke(x);
  m.expect_caught("read pending");
}

TEST_P(AnySchedule, ClassLClosesAllManagedMemoryButNotPinned) {
  Machine m(Profile::wsl2, GetParam());
  double* const unrelated = m.array();
  m.fill(m.array(MemoryKind::device), 1);
  poke(m.array(MemoryKind::pinned));
  m.expect_legal();
  peek(unrelated);
  m.expect_caught("class L");
  poke(m.array());  // Allocated while the device is busy.
  m.expect_caught("class L");
  m.sim.wait_for_stream();
  poke(unrelated);
  m.expect_legal();
}

TEST_P(AnySchedule, ClassLNeedsEveryStreamFinished) {
  Machine m(Profile::wsl2, GetParam());
  double* const x = m.array();
  m.fill(m.array(), 1, m.sim.create_stream(false));
  m.sim.wait_for_stream();
  peek(x);
  m.expect_caught("class L");
  m.sim.wait_for_device();
  poke(x);
  m.expect_legal();
}

TEST_P(AnySchedule, AMarkCoversOnlyWhatPrecedesIt) {
  Machine m(Profile::linux_desktop, GetParam());
  double* const before = m.array();
  double* const after = m.array();
  m.fill(before, 1);
  m.sim.set_mark();
  m.fill(after, 2);
  m.sim.wait_for_mark();
  EXPECT_EQ(peek(before), 1);
  m.expect_legal();
  peek(after);
  m.expect_caught("write pending");
}

TEST_P(AnySchedule, ASignalEndsReadsButNotWrites) {
  Machine m(Profile::linux_desktop, GetParam());
  double* const in = m.array();
  double* const out = m.array();
  auto* const word = reinterpret_cast<cudamanaged::SignalWord*>(m.array(MemoryKind::pinned));
  m.sim.launch_on(default_stream, {{in, bytes, false}, {out, bytes, true}, {word, 8, true}}, [=] { *word = 5; });
  m.sim.wait_for_signal(word, 5);
  poke(in);
  m.expect_legal();
  peek(out);
  m.expect_caught("write pending");
  EXPECT_THROW(m.sim.wait_for_signal(word, 6), cudamanaged::Error);
}

TEST_P(AnySchedule, NonBlockingStreamsNeedAnEvent) {
  Machine m(Profile::linux_desktop, GetParam());
  double* const x = m.array();
  const Stream blocking = m.sim.create_stream(true);
  const Stream hidden = m.sim.create_stream(false);
  m.fill(x, 1, blocking);
  m.fill(x, 2);
  m.sim.order(default_stream, hidden);
  m.fill(x, 3, hidden);
  m.sim.wait_for(hidden);
  EXPECT_EQ(peek(x), 3);
  m.expect_legal();
  m.fill(x, 4, hidden);
  m.read(x);
  m.expect_caught("race between streams");
}

TEST(Simulator, WorkRunsOnlyWhenForced) {
  for (const Schedule schedule : {Schedule::lazy, Schedule::eager}) {
    Machine m(Profile::linux_desktop, schedule);
    bool ran = false;
    m.sim.launch_on(default_stream, {}, [&] { ran = true; });
    EXPECT_EQ(ran, schedule == Schedule::eager);
    m.sim.wait_for_stream();
    EXPECT_TRUE(ran);
  }
}

TEST(Simulator, ARecordingTakesOnlyLaunches) {
  Machine m(Profile::linux_desktop);
  m.sim.replay(*m.sim.record([] {}), {});
  m.expect_legal();
  m.sim.record([&] { m.array(); });
  m.expect_caught("during a recording");
}

TEST(Simulator, NeighboursInOnePageDoNotRace) {
  Machine m(Profile::linux_desktop);
  double* const pool = m.array();
  m.fill(pool, 1, default_stream, 3);
  poke(pool + 3);
  m.expect_legal();
}

TEST(Simulator, EachSideKeepsToItsMemory) {
  Machine m(Profile::linux_desktop);
  double* const device = m.array(MemoryKind::device);
  std::vector<double> heap(count, 4);
  m.sim.copy(device, heap.data(), bytes);
  heap[0] = 0;
  m.sim.copy(heap.data(), device, bytes);
  EXPECT_EQ(heap[0], 4);
  m.expect_legal();
  peek(device);
  m.expect_caught("device memory");
  m.read(heap.data());
  m.expect_caught("heap memory");
  m.read(device + 1);
  m.expect_caught("past the end");
  m.sim.launch_on(default_stream, {{device, bytes, false}}, [=] { poke(device); });
  m.sim.wait_for_stream();
  m.expect_caught("outside its operands");
}

TEST(Simulator, MemoryHasALifetime) {
  Machine m(Profile::linux_desktop);
  const auto allocate = [&] { return static_cast<double*>(m.sim.allocate(MemoryKind::managed, bytes)); };
  double* const x = allocate();
  EXPECT_TRUE(std::isnan(peek(x)));
  m.expect_legal();
  peek(x + count);
  m.expect_caught("past an allocation");
  m.sim.release(MemoryKind::managed, x + 1);
  m.expect_caught("invalid free");
  m.sim.release(MemoryKind::managed, x);
  m.expect_legal();
  m.sim.release(MemoryKind::managed, x);
  m.expect_caught("invalid free");
  m.read(x);
  m.expect_caught("freed memory");

  double* const y = allocate();
  EXPECT_NE(x, y);
  m.read(y);
  m.sim.release(MemoryKind::managed, y);
  m.expect_caught("work pending");
  m.sim.wait_for_stream();
  m.expect_caught("freed memory");
  EXPECT_EQ(m.sim.allocate(MemoryKind::managed, 0), nullptr);
  m.expect_caught("empty allocation");
}

TEST(SimulatorDeathTest, ALeakEndsTheProcess) {
  EXPECT_EXIT(Simulator({}).allocate(MemoryKind::device, 8), testing::ExitedWithCode(1), "1 allocations leaked");
}

TEST(Simulator, PrefetchNeedsConcurrentManagedMemory) {
  {
    Machine m(Profile::linux_desktop);
    EXPECT_TRUE(m.sim.prefetch(m.array(), bytes, Side::device));
    m.expect_legal();
    EXPECT_FALSE(m.sim.prefetch(m.array(MemoryKind::pinned), bytes, Side::device));
    m.expect_caught("prefetch");
  }
  Machine m(Profile::wsl2);
  EXPECT_FALSE(m.sim.prefetch(m.array(), bytes, Side::device));
  m.expect_caught("prefetch");
}

TEST(Simulator, CountsPagesThatChangeSide) {
  Machine m(Profile::linux_desktop);
  double* const x = m.array();
  m.fill(x, 1);
  m.fill(x, 2);
  m.sim.wait_for_stream();
  EXPECT_EQ(m.sim.traffic().pages(), 0U);
  peek(x);
  poke(x + 1);
  EXPECT_EQ(m.sim.traffic().host_faults, 1U);
  m.sim.prefetch(x, bytes, Side::host);
  m.fill(x, 3);
  m.sim.wait_for_stream();
  EXPECT_EQ(m.sim.traffic().prefetched, 1U);
  EXPECT_EQ(m.sim.traffic().device_faults, 2U);
}

TEST(Simulator, OnlyClassLCapsManagedMemory) {
  for (const Profile profile : {Profile::linux_desktop, Profile::wsl2}) {
    Machine m(profile);
    EXPECT_EQ(m.sim.allocate(MemoryKind::device, 17 * bytes), nullptr);
    void* const large = m.sim.allocate(MemoryKind::managed, 17 * bytes);
    EXPECT_EQ(large == nullptr, profile == Profile::wsl2);
    if (large) m.sim.release(MemoryKind::managed, large);
  }
}

TEST(Simulator, SomeGpusHaveNoManagedMemory) {
  Machine m(Profile::no_managed);
  m.array(MemoryKind::pinned);
  m.expect_legal();
  m.array();
  m.expect_caught("without support");
}

TEST(Simulator, FailsTheCallItIsAskedTo) {
  Machine m(Profile::linux_desktop);
  m.sim.faults.fail_call_in = 1;
  EXPECT_NO_THROW(m.sim.set_mark());
  EXPECT_THROW(m.sim.set_mark(), cudamanaged::Error);
  EXPECT_NO_THROW(m.sim.set_mark());
}

TEST(Simulator, AFatalErrorArrivesLateAndStays) {
  Machine m(Profile::linux_desktop);
  m.sim.faults.kill_kernel_in = 0;
  m.fill(m.array(), 1);
  EXPECT_NO_THROW(m.sim.set_mark());
  EXPECT_THROW(m.sim.wait_for_stream(), cudamanaged::Error);
  EXPECT_THROW(m.sim.set_mark(), cudamanaged::Error);
}

}  // namespace
}  // namespace simulator
