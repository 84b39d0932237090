#include "runtime/cuda_backend.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

/// Our errors must not stay in the thread's slot, where PETSc would report them from an unrelated call.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

void check(cudaError_t status, const char* action, const Location& where = {}) {
  if (succeeded(status)) return;
  const char* remedy =
      status == cudaErrorNoKernelImageForDevice ? ". Rebuild the plugin with this GPU in CMAKE_CUDA_ARCHITECTURES" : "";
  fail({status == cudaErrorMemoryAllocation ? Failure::out_of_memory : Failure::gpu, where}, "CUDA failed to ", action,
       ": ", cudaGetErrorString(status), " (", cudaGetErrorName(status), ")", remedy);
}

/// The runtime API names GPU 0 as current on a thread that has chosen none. Only the driver's can tell the two apart.
bool thread_has_context() {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status = cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &function, 12000, cudaEnableDefault);
#else
  const cudaError_t status = cudaGetDriverEntryPoint("cuCtxGetCurrent", &function, cudaEnableDefault);
#endif
  void* context = nullptr;
  return succeeded(status) && function && reinterpret_cast<int (*)(void**)>(function)(&context) == 0 && context;
}

/// Makes our GPU current, and afterwards the caller's. A thread that had none keeps ours, because selecting a GPU opens
/// a context on it.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device) : ours_(device) {
    check(cudaGetDevice(&callers_), "name the current GPU");
    if (callers_ == ours_) return;
    if (!thread_has_context()) callers_ = ours_;
    check(cudaSetDevice(ours_), "select the GPU");
  }
  ~DeviceGuard() {
    if (callers_ != ours_) succeeded(cudaSetDevice(callers_));
  }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int ours_;
  int callers_ = 0;
};

Platform query_platform(int device) {
  const auto has = [device](cudaDeviceAttr attribute) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, attribute, device), "describe the GPU");
    return value != 0;
  };
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe the GPU");

  int driver_version = 0;
  check(cudaDriverGetVersion(&driver_version), "describe the GPU");

  Platform platform;
  platform.name = properties.name;
  platform.is_gpu = true;
  platform.managed_memory = has(cudaDevAttrManagedMemory);
  platform.discrete = !has(cudaDevAttrIntegrated);
  platform.launches_early = std::min(CUDART_VERSION, driver_version) >= 12030;  // Before that, graphs could not.
  int slowness_of_doubles = 0;
  check(cudaDeviceGetAttribute(&slowness_of_doubles, cudaDevAttrSingleToDoublePrecisionPerfRatio, device),
        "describe the GPU");
  platform.has_fast_doubles = slowness_of_doubles <= 4;
  platform.device = device;
  platform.multiprocessors = properties.multiProcessorCount;
  platform.shared_bytes = properties.sharedMemPerBlockOptin;
  platform.memory_bytes = properties.totalGlobalMem;
  if (!has(cudaDevAttrConcurrentManagedAccess)) {
    platform.platform_class = Platform::Class::limited;
  } else if (!has(cudaDevAttrPageableMemoryAccess)) {
    platform.platform_class = Platform::Class::managed;
  } else if (!has(cudaDevAttrPageableMemoryAccessUsesHostPageTables)) {
    platform.platform_class = Platform::Class::hmm;
  } else {
    platform.platform_class = Platform::Class::ats;
  }
  return platform;
}

cudaError_t allocate_block(MemoryKind kind, void** block, std::size_t bytes) {
  switch (kind) {
    case MemoryKind::pinned: return cudaHostAlloc(block, bytes, cudaHostAllocMapped);
    case MemoryKind::device: return cudaMalloc(block, bytes);
    case MemoryKind::managed:
#if CUDAMANAGED_MANAGED_MEMORY
      return cudaMallocManaged(block, bytes, cudaMemAttachGlobal);
#else
      break;
#endif
  }
  return cudaErrorNotSupported;
}

#if CUDART_VERSION >= 13000
cudaMemLocation location_of(Side side, int device) {
  cudaMemLocation location{};
  location.type = side == Side::host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = side == Side::host ? 0 : device;
  return location;
}

cudaError_t prefetch_range(const void* start, std::size_t bytes, Side to, int device) {
  return cudaMemPrefetchAsync(start, bytes, location_of(to, device), 0, default_stream);
}
#else
int location_of(Side side, int device) { return side == Side::host ? cudaCpuDeviceId : device; }

cudaError_t prefetch_range(const void* start, std::size_t bytes, Side to, int device) {
  return cudaMemPrefetchAsync(start, bytes, location_of(to, device), default_stream);
}
#endif

template <class Object, cudaError_t (*Destroy)(Object*)>
struct Destroying {
  void operator()(Object* object) const { succeeded(Destroy(object)); }
};
template <class Object, cudaError_t (*Destroy)(Object*)>
using Owned = std::unique_ptr<Object, Destroying<Object, Destroy>>;
using Event = Owned<CUevent_st, cudaEventDestroy>;

struct Graph final : Recording {
  Owned<CUgraphExec_st, cudaGraphExecDestroy> executable;
};

Event make_event(unsigned flags = cudaEventDisableTiming) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return Event(event);
}

void refuse_capture(Stream stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &capture), "query a stream");
  require(capture == cudaStreamCaptureStatusNone, Failure::wrong_state,
          "The stream is being captured; make this call outside the capture");
}

class CudaRuntime final : public Runtime {
 public:
  explicit CudaRuntime(int device) : platform_(query_platform(device)) {
    const DeviceGuard guard(device);
    mark_ = make_event();
    handover_ = make_event();
  }

  const Platform& platform() const override { return platform_; }

  void* allocate(MemoryKind kind, std::size_t bytes) override {
    const DeviceGuard guard = enter();
    void* block = nullptr;
    const cudaError_t status = allocate_block(kind, &block, bytes);
    if (status != cudaErrorMemoryAllocation) check(status, "allocate memory");
    return succeeded(status) ? block : nullptr;
  }

  void release(MemoryKind kind, void* block) noexcept override {
    clean_up([=] { succeeded(kind == MemoryKind::pinned ? cudaFreeHost(block) : cudaFree(block)); });
  }

  PointerInfo classify(const void* pointer) override {
    const DeviceGuard guard = enter();
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, pointer), "classify a pointer");
    switch (attributes.type) {
      case cudaMemoryTypeManaged: return {PointerInfo::Kind::managed, attributes.device};
      case cudaMemoryTypeDevice: return {PointerInfo::Kind::device, attributes.device};
      case cudaMemoryTypeHost:
        // Registered memory can have another address on the GPU, and is then no use as one array.
        if (attributes.devicePointer == pointer) return {PointerInfo::Kind::pinned, attributes.device};
        break;
      default: break;
    }
    return {};
  }

  void launch(const Kernel& kernel) override { launch_on(launch_stream_, kernel); }

  void launch_on(Stream stream, const Kernel& kernel) override {
    const DeviceGuard guard = enter();
    const Gpu gpu{platform_.device, platform_.multiprocessors, platform_.launches_early, platform_.has_fast_doubles,
                  stream};
    check(static_cast<cudaError_t>(kernel.run_on_gpu(gpu)), "launch a kernel");
  }

  double seconds_for(const Kernel& kernel) override {
    const DeviceGuard guard = enter();
    const Event start = make_event(cudaEventDefault);
    const Event end = make_event(cudaEventDefault);
    check(cudaEventRecord(start.get(), default_stream), "record an event");
    launch(kernel);
    check(cudaEventRecord(end.get(), default_stream), "record an event");
    wait_for_stream();
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "time a kernel");
    return milliseconds / 1e3;
  }

  // The default stream cannot be captured, but can run what another has.
  std::unique_ptr<Recording> record(const std::function<void()>& launches) override {
    const DeviceGuard guard = enter();
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    const Owned<CUstream_st, cudaStreamDestroy> owned_stream(stream);
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "start a graph");
    std::exception_ptr failure;
    launch_stream_ = stream;
    try {
      launches();
    } catch (...) {
      failure = std::current_exception();
    }
    launch_stream_ = default_stream;
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream, &graph);
    const Owned<CUgraph_st, cudaGraphDestroy> owned_graph(succeeded(status) ? graph : nullptr);
    if (failure) std::rethrow_exception(failure);
    check(status, "finish a graph");

    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph, 0), "prepare a graph");
    auto recording = std::make_unique<Graph>();
    recording->executable.reset(executable);
    return recording;
  }

  void replay(const Recording& recording, const std::vector<Operand>&) override {
    const DeviceGuard guard = enter();
    check(cudaGraphLaunch(static_cast<const Graph&>(recording).executable.get(), default_stream), "launch a graph");
  }

  void copy_on(Stream stream, void* to, const void* from, std::size_t bytes) override {
    const DeviceGuard guard = enter();
    if (stream != default_stream) refuse_capture(stream);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy an array");
    check(cudaStreamSynchronize(stream), "finish a copy");
  }

  bool prefetch(const void* start, std::size_t bytes, Side to) override {
    const DeviceGuard guard = enter();
    return succeeded(prefetch_range(start, bytes, to, platform_.device));
  }

  bool duplicate_pages(const void* start, std::size_t bytes) override {
    const DeviceGuard guard = enter();
    return succeeded(
        cudaMemAdvise(start, bytes, cudaMemAdviseSetReadMostly, location_of(Side::device, platform_.device)));
  }

  // Of two copies, the one at the preferred location is kept.
  void collapse_pages(const void* start, std::size_t bytes, Side side) noexcept override {
    clean_up([=] {
      for (const cudaMemoryAdvise advice :
           {cudaMemAdviseSetPreferredLocation, cudaMemAdviseUnsetReadMostly, cudaMemAdviseUnsetPreferredLocation})
        succeeded(cudaMemAdvise(start, bytes, advice, location_of(side, platform_.device)));
    });
  }

  bool pin(void* start, std::size_t bytes) override {
    const DeviceGuard guard = enter();
    return succeeded(cudaHostRegister(start, bytes, cudaHostRegisterDefault));
  }

  void unpin(void* start) noexcept override {
    clean_up([=] { succeeded(cudaHostUnregister(start)); });
  }

  void wait_for_stream() override {
    const DeviceGuard guard = enter();
    check(cudaStreamSynchronize(default_stream), "finish queued work");
  }

  void wait_for_device() override {
    const DeviceGuard guard = enter();
    check(cudaDeviceSynchronize(), "finish queued work");
  }

  void set_mark() override {
    const DeviceGuard guard = enter();
    check(cudaEventRecord(mark_.get(), default_stream), "record an event");
  }

  void wait_for_mark() override { check(cudaEventSynchronize(mark_.get()), "finish queued work"); }

  void wait_for_signal(const SignalWord* word, std::uint32_t tag) override {
    const auto arrived = [=] { return static_cast<std::uint32_t>(__atomic_load_n(word, __ATOMIC_ACQUIRE)) == tag; };
    // Spinning saves about 2 microseconds, which matters only for short kernels. Falling back to the stream
    // also reports a kernel that died, and flushes drivers that batch launches.
    constexpr int spins = 1 << 18;
    for (int spin = 0; spin < spins; ++spin) {
      if (arrived()) return;
    }
    wait_for_stream();
    require(arrived(), Failure::gpu, "A kernel finished without reporting its result");
  }

  void order(Stream earlier, Stream later) override {
    if (earlier == later) return;
    const DeviceGuard guard = enter();
    refuse_capture(earlier);
    refuse_capture(later);
    check(cudaEventRecord(handover_.get(), earlier), "record an event");
    check(cudaStreamWaitEvent(later, handover_.get(), 0), "order two streams");
  }

 private:
  /// For calls that fail only once the context is dead or unloading, when the memory is gone with it.
  template <class Calls>
  void clean_up(const Calls& calls) const noexcept {
    try {
      const DeviceGuard guard(platform_.device);
      calls();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  /// An error that other code left behind is theirs to read, so it is reported and left in place.
  DeviceGuard enter() {
    const cudaError_t earlier = cudaPeekAtLastError();
    if (earlier != cudaSuccess && earlier != reported_) {
      std::fprintf(stderr, "cudamanaged: an earlier CUDA call left the error %s unread\n", cudaGetErrorName(earlier));
      reported_ = earlier;
    }
    return DeviceGuard(platform_.device);
  }

  Platform platform_;
  Stream launch_stream_ = default_stream;
  Event mark_;
  Event handover_;
  cudaError_t reported_ = cudaSuccess;
};

}  // namespace

GpuCensus count_gpus() {
  const auto none_because = [](const auto&... cause) { return GpuCensus{0, concat(cause...)}; };
  GpuCensus census;
  const cudaError_t status = cudaGetDeviceCount(&census.count);
  if (succeeded(status) && census.count > 0) return census;
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    return none_because("no NVIDIA driver for CUDA ", CUDART_VERSION / 1000, " was found (install or update it)");
  }
  if (status == cudaSuccess || status == cudaErrorNoDevice) {
    return none_because("no GPU is visible (check nvidia-smi and CUDA_VISIBLE_DEVICES)");
  }
  return none_because("CUDA did not start: ", cudaGetErrorString(status), " (check nvidia-smi)");
}

void warm_up_gpu(int device) { succeeded(cudaSetDevice(device)); }

std::unique_ptr<Runtime> make_cuda_runtime(int device) { return std::make_unique<CudaRuntime>(device); }

}  // namespace cudamanaged
