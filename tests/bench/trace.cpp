// Counts the driver calls of a warm iteration with CUPTI, which sees every library in the process.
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

void CUPTIAPI count_call(void* calls, CUpti_CallbackDomain, CUpti_CallbackId, const void* data) {
  const auto& event = *static_cast<const CUpti_CallbackData*>(data);
  if (event.callbackSite != CUPTI_API_ENTER) return;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    if (std::string_view(event.functionName).find(kinds[k]) != std::string_view::npos)
      ++(*static_cast<Calls*>(calls))[k];
  }
}

}  // namespace

void trace_iterations() {
  constexpr int iterations = 60;
  Calls calls{};
  CUpti_SubscriberHandle subscriber = nullptr;
  require(cuptiSubscribe(&subscriber, count_call, &calls) == CUPTI_SUCCESS &&
              cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API) == CUPTI_SUCCESS,
          Failure::gpu, "CUPTI did not start");

  std::printf("\nDriver calls in a warm solve of %d iterations, 64^3\n%-22s", iterations, "");
  for (const std::string_view kind : kinds) std::printf(" %11s", std::string(kind).c_str());
  std::printf("\n");
  HostMatrix matrix = stencil(64, 7);
  for (const Types& types : {stock, ours}) {
    const OwnedMat a = matrix.as(types.mat);
    const OwnedVec b = random_vec(types.vec, matrix.rows(), 1);
    const OwnedVec x = random_vec(types.vec, matrix.rows(), 2);
    for (const char* method : {KSPCG, KSPBCGS, KSPGMRES, KSPFUSEDCG}) {
      if (types.mat == stock.mat && std::string_view(method) == KSPFUSEDCG) continue;
      const Solver solver(a, method);
      solver.solve(b, x, iterations);
      calls = {};
      solver.solve(b, x, iterations);
      std::printf("%-14s %-7s", types.mat, method);
      for (const long count : calls) std::printf(" %11ld", count);
      std::printf("\n");
    }
  }

  std::printf("%-22s", "one cavity iteration");
  with_cavity(ours, 64, "", [&](const std::function<void()>& iterate) {
    for (int k = 0; k < 3; ++k) iterate();
    calls = {};
    iterate();
    for (const long count : calls) std::printf(" %11ld", count);
  });
  std::printf("\n");
  cuptiUnsubscribe(subscriber);
}
#else
void trace_iterations() { std::printf("\nThe trace is skipped: this CUDA toolkit has no CUPTI\n"); }
#endif

}  // namespace bench
