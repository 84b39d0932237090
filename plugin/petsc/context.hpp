#pragma once

#include "kernels/signal.hpp"
#include "petsc/options.hpp"

namespace cudamanaged {

/// What a rank's Vecs and Mats share, from the first of them until PetscFinalize().
struct Context {
  Context(const Options& chosen, std::unique_ptr<Runtime> runtime, bool mpi_reads_gpu);

  const Options options;
  const bool gpu_aware_mpi;
  const DevicePtr device;
  Mailbox mailbox;
};

/// Chooses the GPU and reads the options on the first call.
Context& context();
/// Null until then.
Context* existing_context();

/// Arranges the report and the clean-up at PetscFinalize(). Touches no GPU.
void prepare_context();

/// For tests: later contexts run on what this makes, whatever the backend option says.
void override_runtime(std::function<std::unique_ptr<Runtime>()> factory);

}  // namespace cudamanaged
