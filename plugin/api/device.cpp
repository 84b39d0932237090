// The public calls about this rank's GPU as a whole.
#include "api/arguments.hpp"
#include "petsc/memory_choice.hpp"
#include "petsccudamanaged.h"

using namespace cudamanaged;

namespace {

Device& started_device() {
  call(PetscCUDAManagedInitializePackage());
  return *context().device;
}

}  // namespace

PetscErrorCode PetscCUDAManagedSynchronize() {
  return guard(__func__, [] {
    if (Context* const started = existing_context()) started->device->queue.drain();
  });
}

PetscErrorCode PetscCUDAManagedOrderStreams(CUstream_st* earlier, CUstream_st* later) {
  return guard(__func__, [&] { started_device().runtime->order(earlier, later); });
}

PetscErrorCode PetscCUDAManagedGetDevice(PetscInt* ordinal, const char* name[], const char* platform_class[]) {
  return guard(__func__, [&] {
    const Platform& platform = started_device().platform;
    if (ordinal) *ordinal = platform.is_gpu ? platform.device : -1;
    if (name) *name = platform.name.c_str();
    if (platform_class) *platform_class = name_of(platform.platform_class);
  });
}

PetscErrorCode PetscCUDAManagedGetMemory(const char* kind[], const char* reason[]) {
  return guard(__func__, [&] {
    const Device& device = started_device();
    if (kind) *kind = memory_name(device.settings);
    if (reason) *reason = context().options.memory_reason.c_str();
  });
}

PetscErrorCode PetscCUDAManagedGetPointerAccess(const void* pointer, PetscBool* host, PetscBool* gpu) {
  return guard(__func__, [&] {
    using Kind = PointerInfo::Kind;
    Device& device = started_device();
    const Kind kind = pointer ? device.runtime->classify(pointer).kind : Kind::pinned;
    if (host) *host = kind != Kind::device ? PETSC_TRUE : PETSC_FALSE;
    if (gpu) *gpu = kind != Kind::heap && device.platform.is_gpu ? PETSC_TRUE : PETSC_FALSE;
  });
}
