// The self-tests that guard each use of PETSc's internals.
#include "conformance/support/support.hpp"
#include "intrusions/self_test.hpp"

namespace conformance {
namespace {

PetscErrorCode outcome_of(SelfTest& test) {
  return guard("test", [&test] { test.require(); });
}

TEST(SelfTests, AllHoldForThisPETSc) {
  context();
  EXPECT_GE(SelfTest::all().size(), 20U);
  for (SelfTest* test : SelfTest::all()) EXPECT_EQ(outcome_of(*test), PETSC_SUCCESS) << test->assumption();
}

TEST(SelfTests, AFailureIsARefusalThatNamesTheVersionEveryTime) {
  SelfTest is_false("pigs fly", [] { return false; });
  SelfTest has_error("pigs fly", [] { return static_cast<bool>(probe_matrix("no such type")); });
  const std::string refusal = concat("version ", PETSC_VERSION_MAJOR, ".", PETSC_VERSION_MINOR, ".",
                                     PETSC_VERSION_SUBMINOR, ", because it is not true that pigs fly");
  for (SelfTest* test : {&is_false, &has_error, &is_false}) {
    EXPECT_PETSC_ERROR(outcome_of(*test), PETSC_ERR_SUP, refusal);
  }
}

TEST(SelfTests, RunOnceAndSeeNoOptions) {
  static int runs = 0;
  SelfTest test("there are no options", [] {
    PetscBool found = PETSC_FALSE;
    call(PetscOptionsHasName(nullptr, nullptr, "-ksp_type", &found));
    ++runs;
    return !found;
  });
  runs = 0;
  const ScopedOptions options("-ksp_type cg");
  for (int round = 0; round < 2; ++round) EXPECT_EQ(outcome_of(test), PETSC_SUCCESS);
  EXPECT_EQ(runs, 1);
}

}  // namespace
}  // namespace conformance
