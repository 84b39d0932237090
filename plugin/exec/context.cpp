#include "exec/context.hpp"

#include <petsc/private/petscimpl.h>
#include <petscdevice.h>
#include <future>

#include "exec/report.hpp"
#include "exec/sharing.hpp"
#include "exec/solve_log.hpp"
#include "intrusions/object_layout.hpp"
#include "intrusions/parent_names.hpp"
#include "intrusions/slepc_bases.hpp"
#include "intrusions/stock_vec.hpp"
#include "kernels/core/verify.hpp"
#include "petsc/handles.hpp"
#include "petsc/logging.hpp"
#include "petsc/memory_choice.hpp"
#include "petsc/node_ranks.hpp"
#include "runtime/host_backend.hpp"
#include "runtime/kernel_loading.hpp"

#if defined(PETSC_HAVE_CUDA)
// Declared as in petscdevice_cuda.h, which would bring in the headers of all CUDA's libraries.
PETSC_EXTERN CUstream_st* PetscDefaultCudaStream;
#endif

namespace cudamanaged {
namespace {

// Not a smart pointer: a program that skips PetscFinalize() must not call CUDA while it unloads.
Context* current = nullptr;
bool view_at_exit = false;
bool on_every_rank = false;

std::future<void>& head_start() {
  static auto& future = *new std::future<void>;
  return future;
}

/// The count that a glance gave may be wrong.
int dealt_gpu(int count) {
  if (selected_gpu() != PETSC_DECIDE) return static_cast<int>(selected_gpu());
  return count == driver().glance().count || merges_ranks() ? Sharing::of_this_rank().gpu % count
                                                            : NodeRanks::of_this_process().gpu_among(count);
}

#if defined(PETSC_HAVE_CUDA)
/// PETSc's own streams and arrays are on the GPU that it has chosen, so ours must be too. A leader's objects are on the
/// host.
std::unique_ptr<Runtime> open_gpu(int dealt) {
  if (merges_ranks() && !PetscDeviceInitialized(PETSC_DEVICE_CUDA)) return make_cuda_runtime(dealt);
  PetscDeviceContext petsc_context = nullptr;
  PetscDevice device = nullptr;
  PetscInt id = 0;
  call(PetscDeviceContextGetCurrentContext(&petsc_context));
  call(PetscDeviceContextGetDevice(petsc_context, &device));
  call(PetscDeviceGetDeviceId(device, &id));
  return make_cuda_runtime(static_cast<int>(id));
}
#else
constexpr auto open_gpu = make_cuda_runtime;
#endif

Driver& chosen_driver() {
  static Driver chosen{count_gpus, open_gpu, glance_at_gpus, warm_up_gpu};
  return chosen;
}

std::unique_ptr<Runtime> choose_runtime(Backend backend) {
  if (backend == Backend::host) return make_host_runtime();
  const GpuCensus gpus = driver().count_gpus();
  // With no GPU at all, a request for the first gets the notice below.
  require(selected_gpu() >= PETSC_DECIDE && selected_gpu() < std::max(gpus.count, 1), Failure::out_of_range,
          "-device_select ", selected_gpu(), " names no GPU: this rank sees ", gpus.count, ", counted from 0");
  if (gpus.count > 0) return driver().open(dealt_gpu(gpus.count));
  require(backend != Backend::cuda, Failure::gpu, "-cudamanaged_backend cuda needs a GPU, but ", gpus.why_none,
          ". To run on the CPU use -cudamanaged_backend host");
  std::fprintf(stderr, "cudamanaged: %s; running on the CPU\n", gpus.why_none.c_str());
  return make_host_runtime();
}

/// A debug build of PETSc tests an argument by reading it on the host, which a lent array may not allow.
void stop_pointer_checks() {
  PetscBool chosen = PETSC_FALSE;
  call(PetscOptionsHasName(nullptr, nullptr, "-check_pointer_intensity", &chosen));
  if (PetscDefined(USE_DEBUG) && !chosen) call(PetscCheckPointerSetIntensity(0));
}

void start() {
  if (head_start().valid()) head_start().get();
  require_same_object_layout();
  require_working_redirections();
  require_working_parent_names();
  Options options = read_options();
  view_at_exit = options.view;
  std::unique_ptr<Runtime> runtime = choose_runtime(options.backend);
  const Platform& platform = runtime->platform();
  options.memory_reason = choose_memory(options, *runtime);
  inform(nullptr, "Running on ", platform.name, " with ", memory_name(options.device), " memory, because ",
         options.memory_reason);
  stop_pointer_checks();
  options.device.sharers = merges_ranks() ? 1 : Sharing::of_this_rank().sharers;
  const bool managed = options.device.mirror.value_or(options.device.kind) == MemoryKind::managed;
  if (managed && platform.limited() && driver().count_gpus().count > 1 &&
      !std::getenv("CUDA_MANAGED_FORCE_DEVICE_ALLOC")) {
    std::fputs(
        "cudamanaged: with several GPUs visible, this platform may keep managed memory on the host. "
        "Choose one with CUDA_VISIBLE_DEVICES\n",
        stderr);
  }

  bool gpu_aware_mpi = false;
  options.device.peer_stream = driver().peer_stream;
#if defined(PETSC_HAVE_CUDA)
  if (platform.is_gpu) {
    require_known_stock_arrays();
    options.device.peer_stream = &PetscDefaultCudaStream;
    gpu_aware_mpi = use_gpu_aware_mpi;  // PETSc has tested the claim by now.
  }
#endif
  // On class L, whatever the loading has the GPU do could close managed memory to the host.
  if (platform.is_gpu && !platform.limited() && NodeRanks::of_this_process().leave_a_core())
    load_kernels_ahead(platform.device);
  adapt_slepc_bases();
  current = new Context(options, std::move(runtime), gpu_aware_mpi);
}

void stop() {
  if (head_start().valid()) head_start().get();
  const std::unique_ptr<Context> ending(std::exchange(current, nullptr));
  print_report(view_at_exit ? describe_run(ending.get(), PetscGlobalRank) : "", std::exchange(on_every_rank, false));
  solve_log() = {};
  Sharing::forget();
}

}  // namespace

Context::Context(const Options& chosen, std::unique_ptr<Runtime> runtime, bool mpi_reads_gpu)
    : options(chosen),
      gpu_aware_mpi(mpi_reads_gpu),
      device(std::make_shared<Device>(std::move(runtime), chosen.device)),
      mailbox(device) {
  if (!options.device.verify) return;
  device->queue.divert_launches([&verified = *device](const Kernel& kernel) { launch_and_verify(verified, kernel); });
}

Context& context() {
  if (!current) start();
  return *current;
}

void start_gpu_ahead() {
  if (current || head_start().valid() || !driver().warm_up || read_options().backend == Backend::host) return;
  head_start() = std::async(std::launch::async, driver().warm_up, Sharing::of_this_rank().gpu);
}

Context* existing_context() { return current; }

std::unique_lock<std::recursive_mutex> lock_host_access() {
  static auto& mutex = *new std::recursive_mutex;  // Never destroyed, for calls at exit.
  return std::unique_lock(mutex);
}

void prepare_context() {
  view_at_exit = read_options().view;
  call(PetscRegisterFinalize(entry<stop>));
}

void note_loaded_on(MPI_Comm comm) { on_every_rank = on_every_rank || size_of(comm) == PetscGlobalSize; }

const Driver& driver() { return chosen_driver(); }

void override_driver(Driver stand_in) {
  chosen_driver() = std::move(stand_in);
  Sharing::forget();
}

}  // namespace cudamanaged
