#include <gtest/gtest.h>

#include <limits>
#include <random>

#include "memory/device.hpp"
#include "runtime/error.hpp"
#include "runtime/host_backend.hpp"

namespace cudamanaged {
namespace {

TEST(Pool, ReusesChunksAndKeepsNoMoreThanItsLimit) {
  constexpr std::size_t limit = 1 << 16;
  Device device(make_host_runtime(), {MemoryKind::device, limit});
  std::minstd_rand random(1);
  std::vector<Pool::Chunk> held(8);
  for (int round = 0; round < 5000; ++round) {
    Pool::Chunk& chunk = held[random() % held.size()];
    device.pool.give_back(chunk);
    chunk = device.pool.take(MemoryKind::device, random() % 50 == 0 ? 2 * limit : 1 + 1000 * (random() % 6));
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(chunk.start) % allocation_alignment, 0U);
    ASSERT_LE(device.pool.cached_bytes(), limit);
  }
  for (const Pool::Chunk& chunk : held) device.pool.give_back(chunk);
  EXPECT_EQ(device.counters.bytes_in_use, 0U);
  EXPECT_LT(device.counters.allocations, 500U);
}

TEST(Pool, SharesItsLimitWithTheOtherRanksOfTheGpu) {
  Device device(make_host_runtime(), {MemoryKind::device, 1 << 16, 4});
  std::vector<Pool::Chunk> held(16);
  for (Pool::Chunk& chunk : held) chunk = device.pool.take(MemoryKind::device, 1 << 12);
  for (const Pool::Chunk& chunk : held) device.pool.give_back(chunk);
  EXPECT_EQ(device.pool.cached_bytes(), 1U << 14);
}

TEST(Pool, HandsOutTheLatestChunkOfASize) {
  Device device(make_host_runtime(), {MemoryKind::device, 1 << 16});
  const Pool::Chunk earlier = device.pool.take(MemoryKind::device, 1000);
  const Pool::Chunk later = device.pool.take(MemoryKind::device, 1000);
  device.pool.give_back(earlier);
  device.pool.give_back(later);
  const Pool::Chunk again = device.pool.take(MemoryKind::device, 1000);
  EXPECT_EQ(again.start, later.start);
  device.pool.give_back(again);
}

TEST(Pool, CarvesArraysThatNeverOverlapOutOfFewSlabs) {
  constexpr std::size_t slab = 1 << 16;
  Device device(make_host_runtime(), {MemoryKind::device, 1 << 24});
  std::minstd_rand random(2);
  std::vector<Pool::Chunk> held(20);
  {
    const Pool::Carving carving(device.pool, slab);
    for (int round = 0; round < 5000; ++round) {
      Pool::Chunk& chunk = held[random() % held.size()];
      device.pool.give_back(chunk);
      chunk = device.pool.take(MemoryKind::device, 1 + random() % (round % 100 == 0 ? 2 * slab : slab / 8));
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(chunk.start) % allocation_alignment, 0U);
      for (const Pool::Chunk& other : held) {
        ASSERT_TRUE(&other == &chunk || other.start + other.bytes <= chunk.start ||
                    chunk.start + chunk.bytes <= other.start);
      }
    }
  }
  EXPECT_LT(device.counters.allocations, 12U);
  for (const Pool::Chunk& chunk : held) device.pool.give_back(chunk);
  EXPECT_EQ(device.counters.bytes_in_use, 0U);
}

TEST(Pool, RefusesSizesThatOverflow) {
  EXPECT_EQ(checked_bytes(std::size_t{1} << 32, 8), std::size_t{1} << 35);
  EXPECT_THROW(checked_bytes(std::numeric_limits<std::size_t>::max() / 4, 8), Error);
}

}  // namespace
}  // namespace cudamanaged
