// Runs on any number of ranks, on the backend, memory kind and simulator profile that the options name.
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
    EXPECT_EQ(counters().bytes_in_use, bytes_before_) << "The test leaked device memory";
    if (sim()) {
      EXPECT_THAT(sim()->take_violations(), testing::IsEmpty());
    }
  }

  Counters::Count bytes_before_ = 0;
};

int run() {
  if (read_options().backend == Backend::cuda && count_gpus().count == 0) return skipped;
  call(PetscCUDAManagedInitializePackage());
  call(PetscOptionsSetValue(nullptr, "-vec_mdot_use_gemv", "0"));  // It fails on a Vec that is listed twice.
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
