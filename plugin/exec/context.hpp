#pragma once

#include <petscsys.h>

#include <mutex>

#include "kernels/core/signal.hpp"
#include "kernels/dense/dense_product.hpp"
#include "petsc/options.hpp"
#include "runtime/cuda_backend.hpp"
#include "runtime/cuda_glance.hpp"

namespace cudamanaged {

/// What a rank's Vecs and Mats share, from the first of them until PetscFinalize().
struct Context {
  Context(const Options& chosen, std::unique_ptr<Runtime> runtime, bool mpi_reads_gpu);

  const Options options;
  const bool gpu_aware_mpi;
  const DevicePtr device;
  Mailbox mailbox;
  Blas blas;
  std::shared_ptr<class RecentPatterns> recent_patterns;
  bool has_warned_of_mixed_types = false;
};

/// Chooses the GPU and reads the options on the first call.
Context& context();
/// Starts the GPU on a thread, unless that has begun, so that context() has less to wait for.
void start_gpu_ahead();
/// Null until then.
Context* existing_context();

/// An optimised PETSc lets threads set, get and read different entries of one object. Those calls take this lock.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_host_access();

/// Arranges the report and the clean-up at PetscFinalize(). Touches no GPU.
void prepare_context();
/// Every rank of the communicator has the plugin, and makes this call. If that is all of them, they report together.
void note_loaded_on(MPI_Comm comm);

struct Driver {
  std::function<GpuCensus()> count_gpus;
  std::function<std::unique_ptr<Runtime>(int gpu)> open;
  std::function<VisibleGpus()> glance;
  std::function<void(int gpu)> warm_up = nullptr;
  const Stream* peer_stream = nullptr;  ///< Stands in for that of a PETSc built with CUDA.
};

const Driver& driver();

/// Makes later contexts find their GPUs through `stand_in`, in place of CUDA. Tests use this.
void override_driver(Driver stand_in);

}  // namespace cudamanaged
