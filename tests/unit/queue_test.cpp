// In a CUDA build, PETSc may queue work on our arrays from a stream of its own.
#include <gmock/gmock.h>

#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "memory/device.hpp"
#include "simulator/simulator.hpp"

namespace cudamanaged {
namespace {

class PeerStream : public testing::Test {
 protected:
  ~PeerStream() override {
    sim->wait_for_device();
    EXPECT_THAT(sim->take_violations(), testing::IsEmpty());
    device.pool.give_back(chunk);
  }
  void add_one_on(Stream stream) const {
    sim->launch_on(stream, {writing(number, 1)}, [this] { *number += 1; });
  }
  void double_it() { launch(device.queue, ForEach<Map<formula::Scale>>{{1, number, {{number}}, {{}, Scalar(2)}}}); }
  Scalar result() {
    device.queue.wait();
    return *number;
  }

  simulator::Simulator* sim = new simulator::Simulator({});
  Stream peer = sim->create_stream(false);
  Stream users = sim->create_stream(false);
  Device device{std::unique_ptr<Runtime>(sim), {MemoryKind::pinned, 0, 1, false, false, &peer}};
  Pool::Chunk chunk = device.pool.take(MemoryKind::pinned, sizeof(Scalar));
  Scalar* number = new (chunk.start) Scalar(0);
};

TEST_F(PeerStream, TakesTurnsWithLaunchesAndGraphs) {
  const std::unique_ptr<Recording> graph = device.queue.record([&] { double_it(); });
  add_one_on(peer);
  double_it();
  add_one_on(peer);
  device.queue.replay(*graph, {});
  add_one_on(peer);
  EXPECT_EQ(result(), Scalar(7));
}

TEST_F(PeerStream, TakesTurnsWithTheUsersStreamAndCopies) {
  add_one_on(peer);
  device.queue.hand_to(users);
  add_one_on(users);
  device.queue.take_from(users);
  add_one_on(peer);
  Scalar copy(0);
  device.queue.copy(&copy, number, sizeof(copy), Side::host, "test");
  EXPECT_EQ(copy, Scalar(3));
}

TEST_F(PeerStream, FinishesBeforeThePoolFreesAChunk) {
  add_one_on(peer);
  device.pool.give_back(std::exchange(chunk, {}));
  EXPECT_EQ(device.counters.frees, 1U);
}

}  // namespace
}  // namespace cudamanaged
