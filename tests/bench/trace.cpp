// Counts the driver calls of a warm iteration, and sizes its copies, with CUPTI, which sees every library in the
// process.
#include <array>

#include "matrices.hpp"

#if CUDAMANAGED_CUPTI
#include <cupti.h>
#endif

namespace bench {

#if CUDAMANAGED_CUPTI
namespace {

constexpr std::array<std::string_view, 6> kinds{"Alloc", "Free", "Memcpy", "Memset", "Launch", "Synchronize"};
using Calls = std::array<long, kinds.size()>;

struct Trace {
  Calls calls{};
  std::uint64_t longest_copy = 0;  ///< In bytes.
};
Trace trace;  // CUPTI's activity callbacks take no argument of ours.

void CUPTIAPI count_call(void*, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  const auto& event = *static_cast<const CUpti_CallbackData*>(data);
  if (event.callbackSite != CUPTI_API_ENTER) return;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    if (std::string_view(event.functionName).find(kinds[k]) != std::string_view::npos) ++trace.calls[k];
  }
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *bytes = std::size_t{1} << 20;
  *buffer = new std::uint8_t[*bytes];
  *most_records = 0;
}

void CUPTIAPI read_copies(CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t filled) {
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, filled, &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_MEMCPY) continue;
    // Later versions of this record start as this one does.
    trace.longest_copy = std::max(trace.longest_copy, reinterpret_cast<const CUpti_ActivityMemcpy5*>(record)->bytes);
  }
  delete[] buffer;
}

void call_cupti(CUptiResult status) { require(status == CUPTI_SUCCESS, Failure::gpu, "CUPTI failed with ", status); }

void print_trace(const std::string& name, const std::function<void()>& work) {
  const auto flush = [] {
    call_cuda(cudaDeviceSynchronize());
    call_cupti(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  };
  flush();
  trace = {};
  work();
  const Calls calls = trace.calls;
  flush();
  std::printf("%-34s", name.c_str());
  for (const long count : calls) std::printf(" %11ld", count);
  std::printf(" %14s\n", concat(trace.longest_copy).c_str());
}

}  // namespace

void trace_iterations() {
  constexpr int iterations = 60;
  CUpti_SubscriberHandle subscriber = nullptr;
  call_cupti(cuptiSubscribe(&subscriber, count_call, nullptr));
  call_cupti(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  call_cupti(cuptiActivityRegisterCallbacks(give_buffer, read_copies));
  call_cupti(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));

  std::printf("\nDriver calls in a warm solve of %d iterations, 64^3\n%-34s", iterations, "");
  for (const std::string_view kind : kinds) std::printf(" %11s", std::string(kind).c_str());
  std::printf(" %14s\n", "longest copy");
  HostMatrix matrix = stencil(64, 7);
  for (const Types& types : {stock, ours}) {
    const OwnedMat a = matrix.as(types.mat);
    const OwnedVec b = random_vec(types.vec, matrix.rows(), 1);
    const OwnedVec x = random_vec(types.vec, matrix.rows(), 2);
    for (const char* method : {KSPCG, KSPBCGS, KSPGMRES, KSPFUSEDCG}) {
      if (types.mat == stock.mat && std::string_view(method) == KSPFUSEDCG) continue;
      const Solver solver(a, method);
      solver.solve(b, x, iterations);
      print_trace(concat(types.mat, " ", method), [&] { solver.solve(b, x, iterations); });
    }
    with_cavity(types, 64, "", [&](const std::function<void()>& iterate) {
      for (int k = 0; k < 3; ++k) iterate();
      print_trace(concat(types.mat, " cavity iteration"), iterate);
    });
  }
  call_cupti(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_MEMCPY));
  call_cupti(cuptiUnsubscribe(subscriber));
}
#else
void trace_iterations() { std::printf("\nThe trace is skipped: this CUDA toolkit has no CUPTI\n"); }
#endif

}  // namespace bench
