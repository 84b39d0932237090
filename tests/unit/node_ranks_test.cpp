#include "petsc/node_ranks.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace cudamanaged {
namespace {

TEST(NodeRanks, ComeFromTheLauncher) {
  setenv("MPI_LOCALRANKID", "2", 1);
  setenv("MPI_LOCALNRANKS", "5", 1);
  const NodeRanks ranks = NodeRanks::of_this_process();
  unsetenv("MPI_LOCALRANKID");
  unsetenv("MPI_LOCALNRANKS");
  EXPECT_EQ(ranks.rank, 2);
  EXPECT_EQ(ranks.size, 5);
}

TEST(NodeRanks, CountThoseThatGetTheSameGpu) {
  for (int size = 1; size < 9; ++size) {
    for (int gpus = 1; gpus < 5; ++gpus) {
      for (int rank = 0; rank < size; ++rank) {
        const NodeRanks ranks{rank, size};
        int sharers = 0;
        for (int other = 0; other < size; ++other)
          sharers += NodeRanks{other, size}.gpu_among(gpus) == ranks.gpu_among(gpus);
        EXPECT_EQ(ranks.sharers_among(gpus), sharers);
      }
    }
  }
}

}  // namespace
}  // namespace cudamanaged
