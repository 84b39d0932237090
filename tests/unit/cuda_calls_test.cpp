#include <gmock/gmock.h>

#include "recording_cudart.hpp"
#include "runtime/cuda_backend.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class CudaCalls : public testing::Test {
 protected:
  CudaCalls() {
    fake_cuda = {};
    cudaSetDevice(0);
    runtime = make_cuda_runtime(1);
  }
  std::unique_ptr<Runtime> runtime;
};

TEST_F(CudaCalls, ManagedMemoryIsOnOurGpuAndTheCallersIsRestored) {
  void* const block = runtime->allocate(MemoryKind::managed, 4096);
  EXPECT_TRUE(runtime->prefetch(block, 100, Side::device));
  EXPECT_TRUE(runtime->prefetch(block, 200, Side::host));
  runtime->wait_for_device();
  runtime->release(MemoryKind::managed, block);
  EXPECT_THAT(fake_cuda.calls, ElementsAre("managed 4096 global on 1", "prefetch 100 to 1 on 1",
                                           "prefetch 200 to -1 on 1", "wait for the device on 1", "free on 1"));
  EXPECT_EQ(fake_cuda.current_device, 0);
}

TEST_F(CudaCalls, AProgramThatChoseNoGpuGetsOneContext) {
  fake_cuda = {};
  runtime = make_cuda_runtime(1);
  runtime->release(MemoryKind::device, runtime->allocate(MemoryKind::device, 8));
  fake_cuda.current_device = 0;  // As on a new thread.
  runtime->release(MemoryKind::device, nullptr);
  EXPECT_THAT(fake_cuda.contexts, ElementsAre(1));
  EXPECT_THAT(fake_cuda.calls, ElementsAre("device 8 on 1", "free on 1", "free on 1"));
}

TEST_F(CudaCalls, EarlyLaunchesNeedTheDriverToo) {
  EXPECT_EQ(runtime->platform().launches_early, CUDART_VERSION >= 12030);
  fake_cuda.driver_version = 12020;
  EXPECT_FALSE(make_cuda_runtime(0)->platform().launches_early);
}

TEST_F(CudaCalls, DuplicatedPagesCollapseToThePreferredSide) {
  EXPECT_TRUE(runtime->duplicate_pages(this, 8));
  runtime->collapse_pages(this, 8, Side::host);
  EXPECT_THAT(fake_cuda.calls, ElementsAre(concat("advice ", cudaMemAdviseSetReadMostly, " for 1 on 1"),
                                           concat("advice ", cudaMemAdviseSetPreferredLocation, " for -1 on 1"),
                                           concat("advice ", cudaMemAdviseUnsetReadMostly, " for -1 on 1"),
                                           concat("advice ", cudaMemAdviseUnsetPreferredLocation, " for -1 on 1")));
}

TEST_F(CudaCalls, EachWaitReachesCuda) {
  int word = 0;
  runtime->copy(&word, &word, sizeof(word));
  runtime->wait_for_stream();
  runtime->wait_for_mark();
  runtime->order(cudaStreamPerThread, default_stream);
  EXPECT_THAT(fake_cuda.calls, ElementsAre("wait for the stream on 1", "wait for the stream on 1",
                                           "wait for an event on 0", "follow an event on 1"));
}

TEST_F(CudaCalls, ALateSignalIsAwaitedOnTheStream) {
  const SignalWord word = 7;
  runtime->wait_for_signal(&word, 7);
  EXPECT_THAT(fake_cuda.calls, testing::IsEmpty());
  EXPECT_THROW(runtime->wait_for_signal(&word, 8), Error);
  EXPECT_THAT(fake_cuda.calls, ElementsAre("wait for the stream on 1"));
}

TEST_F(CudaCalls, TheClassComesFromTheAttributes) {
  const auto after_setting = [](cudaDeviceAttr attribute) {
    fake_cuda.attributes[attribute] = 1;
    return make_cuda_runtime(0)->platform().platform_class;
  };
  EXPECT_FALSE(runtime->platform().managed_memory);
  EXPECT_EQ(after_setting(cudaDevAttrManagedMemory), Platform::Class::limited);
  EXPECT_EQ(after_setting(cudaDevAttrConcurrentManagedAccess), Platform::Class::managed);
  EXPECT_EQ(after_setting(cudaDevAttrPageableMemoryAccess), Platform::Class::hmm);
  EXPECT_EQ(after_setting(cudaDevAttrPageableMemoryAccessUsesHostPageTables), Platform::Class::ats);
}

TEST_F(CudaCalls, ManagedPointersAreRecognised) {
  EXPECT_EQ(runtime->classify(this).kind, PointerInfo::Kind::heap);
  fake_cuda.pointer.type = cudaMemoryTypeManaged;
  EXPECT_EQ(runtime->classify(this).kind, PointerInfo::Kind::managed);
}

TEST_F(CudaCalls, OurErrorsLeaveTheSlotClean) {
  fake_cuda.next_failure = cudaErrorInvalidDevice;
  EXPECT_FALSE(runtime->prefetch(this, 8, Side::device));
  EXPECT_EQ(fake_cuda.last_error, cudaSuccess);
  fake_cuda.next_failure = cudaErrorMemoryAllocation;
  EXPECT_EQ(runtime->allocate(MemoryKind::managed, 8), nullptr);
  EXPECT_EQ(fake_cuda.last_error, cudaSuccess);
  fake_cuda.next_failure = cudaErrorIllegalAddress;
  EXPECT_THAT([&] { runtime->wait_for_stream(); }, ThrowsMessage<Error>(HasSubstr("what went wrong")));
}

TEST_F(CudaCalls, AnothersErrorIsReportedAndLeftForThem) {
  fake_cuda.last_error = cudaErrorInvalidValue;
  testing::internal::CaptureStderr();
  runtime->wait_for_stream();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("an earlier CUDA call"));
  EXPECT_EQ(fake_cuda.last_error, cudaErrorInvalidValue);
}

TEST_F(CudaCalls, ACapturedStreamIsRefused) {
  fake_cuda.capture = cudaStreamCaptureStatusActive;
  EXPECT_THAT([&] { runtime->order(default_stream, cudaStreamPerThread); },
              ThrowsMessage<Error>(HasSubstr("captured")));
}

TEST_F(CudaCalls, AMissingDriverOrGpuIsNamed) {
  EXPECT_EQ(count_gpus().count, 2);
  fake_cuda.next_failure = cudaErrorInsufficientDriver;
  EXPECT_THAT(count_gpus().why_none, HasSubstr("no NVIDIA driver"));
  fake_cuda.next_failure = cudaErrorNoDevice;
  EXPECT_THAT(count_gpus().why_none, HasSubstr("CUDA_VISIBLE_DEVICES"));
}

}  // namespace
}  // namespace cudamanaged
