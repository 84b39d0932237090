#pragma once

#include "memory/device.hpp"
#include "petsc/errors.hpp"

namespace cudamanaged {

/// Gives -log_view the bytes copied in its lifetime.
class TransferLog {
 public:
  explicit TransferLog(const Device& device)
      : device_(device), to_device_(device.counters.copied_to_device), to_host_(device.counters.copied_to_host) {}
  ~TransferLog() {
    const Counters& now = device_.counters;
    if (!device_.platform.is_gpu || now.copied() == to_device_ + to_host_) return;
    static_cast<void>(PetscLogCpuToGpu(static_cast<PetscLogDouble>(now.copied_to_device - to_device_)));
    static_cast<void>(PetscLogGpuToCpu(static_cast<PetscLogDouble>(now.copied_to_host - to_host_)));
  }
  TransferLog(const TransferLog&) = delete;
  TransferLog& operator=(const TransferLog&) = delete;

 private:
  const Device& device_;
  Counters::Count to_device_;
  Counters::Count to_host_;
};

/// Gives -log_view_gpu_time the time of the kernels queued in its lifetime.
class GpuTimeLog {
 public:
  GpuTimeLog() { call(PetscLogGpuTimeBegin()); }
  ~GpuTimeLog() { static_cast<void>(PetscLogGpuTimeEnd()); }
  GpuTimeLog(const GpuTimeLog&) = delete;
  GpuTimeLog& operator=(const GpuTimeLog&) = delete;
};

/// Gives -log_view an event for its lifetime.
class EventLog {
 public:
  EventLog(const char* name, PetscClassId class_id) {
    call(PetscLogEventRegister(name, class_id, &event_));  // A name that it knows gets its old number.
    call(PetscLogEventBegin(event_, nullptr, nullptr, nullptr, nullptr));
  }
  ~EventLog() { static_cast<void>(PetscLogEventEnd(event_, nullptr, nullptr, nullptr, nullptr)); }
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;

 private:
  PetscLogEvent event_ = 0;
};

/// A line of -info about an object, or about none.
template <class Handle, class... Parts>
void inform([[maybe_unused]] Handle handle, [[maybe_unused]] const Parts&... message) {
#if defined(PETSC_USE_INFO)
  if (!PetscLogPrintInfo) return;
  call(PetscInfo_Private("cudamanaged", static_cast<PetscObject>(static_cast<void*>(handle)), "%s\n",
                         concat(message...).c_str()));
#endif
}

/// Only a PETSc built for GPUs has a column for GPU flops, which also count towards the total.
inline void log_flops(double flops, bool on_gpu) {
  call(on_gpu && PetscDefined(HAVE_DEVICE) ? PetscLogGpuFlops(flops) : PetscLogFlops(flops));
}

}  // namespace cudamanaged
