#include <gtest/gtest.h>

#include "memory/device.hpp"
#include "runtime/host_backend.hpp"

namespace cudamanaged {
namespace {

class Scratch : public testing::Test {
 protected:
  Device device{make_host_runtime(), {MemoryKind::device, 1 << 20}};
  Arena arena{device.pool, 4096};
};

TEST_F(Scratch, IsAStack) {
  const Arena::Scope outer(arena);
  const char* const kept = outer.take<char>(1);
  const char* inner_array = nullptr;
  {
    const Arena::Scope inner(arena);
    inner_array = inner.take<char>(1);
    EXPECT_EQ(inner_array, kept + allocation_alignment);
    EXPECT_NE(inner.take<char>(100000), nullptr);
    EXPECT_EQ(inner.take<char>(0), nullptr);
  }
  EXPECT_EQ(outer.take<char>(1), inner_array);
}

TEST_F(Scratch, AllocatesOnlyToGrowAndNeverWaits) {
  const auto set_up = [this] {
    const Arena::Scope scope(arena);
    for (std::size_t size = 1; size < 3000; size += 100) std::fill_n(scope.take<int>(size), size, 0);
  };
  set_up();
  const Counters::Count allocations = device.counters.allocations;
  EXPECT_GT(allocations, 0U);
  for (int round = 0; round < 10; ++round) set_up();
  EXPECT_EQ(device.counters.allocations, allocations);
  EXPECT_EQ(device.counters.waits(), 0U);
  EXPECT_EQ(device.counters.bytes_in_use, 0U);
}

}  // namespace
}  // namespace cudamanaged
