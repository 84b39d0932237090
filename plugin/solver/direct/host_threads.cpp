#include "solver/direct/host_threads.hpp"
#include <dlfcn.h>
#include <algorithm>
#include <atomic>
#include <future>
#include <vector>
#include "solver/direct/cudss_interface.hpp"

namespace cudamanaged {

namespace {

cpu_set_t allowed_cores;
int thread_count = 1;

int most_threads() { return thread_count; }

void for_each(int threads, int tasks, void* context, void (*task)(int, void*)) {
  threads = std::min(threads > 0 ? threads : thread_count, tasks);
  std::atomic<int> next = threads;
  const auto work = [&](int first) {
    if (first > 0) sched_setaffinity(0, sizeof(allowed_cores), &allowed_cores);
    for (int number = first; number < tasks; number = next++) task(number, context);
  };
  std::vector<std::future<void>> others;
  // Where no thread can be had, the share runs here at the wait.
  for (int k = 1; k < threads; ++k) others.push_back(std::async(work, k));
  work(0);
  for (const std::future<void>& other : others) other.wait();
}

int version(libraryPropertyType part, int* number) {
  *number = part == MAJOR_VERSION ? cudss::major_version : 0;
  return 0;
}

}  // namespace

extern "C" {
cudss::Threading cudssThreadingInterface{most_threads, for_each, version};
}

void set_host_threads(const cpu_set_t& cores, int count) {
  allowed_cores = cores;
  thread_count = count;
}

std::string threading_layer() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(most_threads), &library);
  return library.dli_fname;
}

}  // namespace cudamanaged
