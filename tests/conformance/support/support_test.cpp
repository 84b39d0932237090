// The comparison that every other test relies on.
#include "conformance/support/support.hpp"

namespace conformance {
namespace {

TEST(Agree, IsRelativeAtEveryScale) {
  for (const PetscReal scale : {1e-20F, 1.0F, 1e20F}) {
    EXPECT_TRUE(agree(Values{scale * (1 + PETSC_MACHINE_EPSILON), 0}, Values{scale, 0})) << scale;
    EXPECT_FALSE(agree(Values{2 * scale, 0}, Values{scale, 0})) << scale;
    EXPECT_FALSE(agree(Values{scale}, Values{0})) << scale;
  }
}

}  // namespace
}  // namespace conformance
