#include "petsc/build_check.hpp"

#include <gmock/gmock.h>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

TEST(BuildCheck, NamesBothBuildsWhenTheyDiffer) {
  const PetscBuild ours{3, 23, 32, 64, false};
  EXPECT_NO_THROW(require_same_build(ours, ours));
  for (const PetscBuild& other : {PetscBuild{3, 24, 32, 64, false}, PetscBuild{3, 23, 64, 64, false},
                                  PetscBuild{3, 23, 32, 32, false}, PetscBuild{3, 23, 32, 64, true}}) {
    EXPECT_THAT([&] { require_same_build(ours, other); },
                testing::ThrowsMessage<Error>(
                    testing::AllOf(testing::HasSubstr(ours.describe()), testing::HasSubstr(other.describe()))));
  }
}

}  // namespace
}  // namespace cudamanaged
