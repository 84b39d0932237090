// Runs on any number of ranks, on the backend, memory kind and simulator profile that the options name.
#include <fnmatch.h>

#include "conformance/support/support.hpp"

namespace {

using namespace conformance;

constexpr int skipped = 77;

class RunWatcher : public testing::EmptyTestEventListener {
  // After an exception the other ranks would wait for this one for ever.
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (world_rank() > 0 && result.failed()) std::cerr << "rank " << world_rank() << ": " << result;
    if (world_size() > 1 && result.fatally_failed()) MPI_Abort(PETSC_COMM_WORLD, 1);
  }
  void OnTestStart(const testing::TestInfo&) override { bytes_before_ = counters().bytes_in_use; }
  void OnTestEnd(const testing::TestInfo&) override {
    context().recent_patterns.reset();
    EXPECT_EQ(counters().bytes_in_use, bytes_before_) << "The test leaked device memory";
    if (sim()) {
      EXPECT_THAT(sim()->take_violations(), testing::IsEmpty());
    }
  }

  Counters::Count bytes_before_ = 0;
};

/// GoogleTest passes a filter that selects nothing, so a renamed test would drop out of a run unseen.
void require_tests_for_filter() {
  const std::string filter = GTEST_FLAG_GET(filter);
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  std::istringstream patterns(filter.substr(0, filter.find('-')));
  for (std::string pattern; std::getline(patterns, pattern, ':');) {
    bool selects = false;
    for (int s = 0; s < all.total_test_suite_count(); ++s) {
      const testing::TestSuite& suite = *all.GetTestSuite(s);
      for (int t = 0; t < suite.total_test_count(); ++t)
        selects |= fnmatch(pattern.c_str(), concat(suite.name(), '.', suite.GetTestInfo(t)->name()).c_str(), 0) == 0;
    }
    require(selects, Failure::out_of_range, "No test matches ", pattern);
  }
}

int run() {
  require_tests_for_filter();
  if (read_options().backend == Backend::cuda && count_gpus().count == 0) return skipped;
  call(PetscCUDAManagedInitializePackage());
  call(PetscOptionsSetValue(nullptr, "-vec_mdot_use_gemv", "0"));            // It fails on a Vec that is listed twice.
  call(PetscOptionsSetValue(nullptr, "-cudamanaged_merge_ranks", "never"));  // Except where a test asks.
  simulator::install_from_options();
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  testing::TestEventListener* const printer = listeners.Release(listeners.default_result_printer());
  if (world_rank() == 0) {
    listeners.Append(printer);
  } else {
    delete printer;
  }
  listeners.Append(new RunWatcher);
  return RUN_ALL_TESTS();
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  int status = 1;
  PetscCall(guard("conformance", [&] { status = run(); }));
  PetscCall(PetscFinalize());
  return status;
}
