#include "recording_cudart.hpp"

#include <utility>

#include "runtime/error.hpp"

namespace {

template <class... Parts>
cudaError_t note(const Parts&... parts) {
  fake_cuda.calls.push_back(cudamanaged::concat(parts..., " on ", fake_cuda.current_device));
  if (fake_cuda.next_failure != cudaSuccess) fake_cuda.last_error = fake_cuda.next_failure;
  return std::exchange(fake_cuda.next_failure, cudaSuccess);
}

template <class T>
cudaError_t answer(T* where, T what) {
  *where = what;
  return cudaSuccess;
}

int current_context(void** context) {
  *context = fake_cuda.contexts.count(fake_cuda.current_device) > 0 ? &fake_cuda : nullptr;
  return 0;
}

}  // namespace

cudaError_t cudaMallocManaged(void** block, size_t bytes, unsigned flags) {
  *block = &fake_cuda;
  return note("managed ", bytes, flags == cudaMemAttachGlobal ? " global" : " attached");
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void*, size_t bytes, cudaMemLocation to, unsigned flags, cudaStream_t stream) {
  const int device = to.type == cudaMemLocationTypeHost     ? cudaCpuDeviceId
                     : to.type == cudaMemLocationTypeDevice ? to.id
                                                            : -9;
  return note("prefetch ", bytes, " to ", device, flags != 0 || stream ? " oddly" : "");
}
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise advice, cudaMemLocation at) {
  return note("advice ", advice, " for ", at.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : at.id);
}
#else
cudaError_t cudaMemPrefetchAsync(const void*, size_t bytes, int device, cudaStream_t stream) {
  return note("prefetch ", bytes, " to ", device, stream ? " oddly" : "");
}
cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise advice, int device) {
  return note("advice ", advice, " for ", device);
}
#endif

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char*, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char*, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
#endif
  return answer(function, reinterpret_cast<void*>(current_context));
}

cudaError_t cudaFree(void*) { return note("free"); }
cudaError_t cudaFreeHost(void*) { return note("free pinned"); }
cudaError_t cudaMalloc(void**, size_t bytes) { return note("device ", bytes); }
cudaError_t cudaHostAlloc(void**, size_t bytes, unsigned) { return note("pinned ", bytes); }
cudaError_t cudaHostRegister(void*, size_t bytes, unsigned) { return note("pin ", bytes); }
cudaError_t cudaHostUnregister(void*) { return note("unpin"); }
cudaError_t cudaDeviceSynchronize() { return note("wait for the device"); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return note("wait for the stream"); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return note("wait for an event"); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return note("follow an event"); }
cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return note("count");
}

cudaError_t cudaGetLastError() { return std::exchange(fake_cuda.last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return fake_cuda.last_error; }
const char* cudaGetErrorString(cudaError_t) { return "what went wrong"; }
const char* cudaGetErrorName(cudaError_t) { return "cudaErrorSomething"; }
cudaError_t cudaGetDevice(int* device) { return answer(device, fake_cuda.current_device); }
cudaError_t cudaSetDevice(int device) {
  fake_cuda.contexts.insert(device);
  return answer(&fake_cuda.current_device, device);
}
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, fake_cuda.driver_version); }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int) {
  return answer(value, fake_cuda.attributes[name]);
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) { return answer(properties, cudaDeviceProp{}); }
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* found, const void*) {
  return answer(found, fake_cuda.pointer);
}
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return answer(status, fake_cuda.capture);
}

// The tests on a real GPU cover the rest.
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaEventElapsedTime(float*, cudaEvent_t, cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return cudaSuccess; }
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t*) { return cudaSuccess; }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t*, cudaGraph_t, unsigned long long) { return cudaSuccess; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaGraphDestroy(cudaGraph_t) { return cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return cudaSuccess; }
