#include "solver/direct/cudss_solver.hpp"
#include "kernels/core/library_call.hpp"
#include "runtime/quiet_arithmetic.hpp"
#include "solver/builder.hpp"
#include "solver/direct/host_threads.hpp"

namespace cudamanaged {

namespace {

using cudss::Status;

#define CUDSS(name) (reinterpret_cast<cudss::name*>(library_.function("cudss" #name)))

/// Runs calls of the library with our GPU as the current one.
template <class Calls>
Status on_device(Device& device, const Calls& calls) {
  struct AsKernel final : Kernel {
    AsKernel(const Calls& given, Status& result) : work(given), status(result) {}
    int run_on_gpu(const Gpu&) const override {
      status = work();
      return 0;
    }
    std::function<void()> serial_twin() const override { return nullptr; }
    std::vector<Operand> operands() const override { return {}; }

    const Calls& work;
    Status& status;
  };
  const QuietArithmetic quiet;
  Status status = Status::success;
  device.queue.launch_through(
      [&] { device.platform.is_gpu ? device.runtime->launch(AsKernel(calls, status)) : void(status = calls()); });
  return status;
}

void require_success(Status status, const char* purpose) {
  if (status == Status::out_of_memory) throw Refusal{"the factors do not fit the GPU"};
  if (status != Status::success)
    throw Refusal{concat("cuDSS could not ", purpose, ", with status ", static_cast<int>(status))};
}

}  // namespace

int CudssSolver::Loans::take(void* loans, void** start, std::size_t bytes, Stream) {
  auto& self = *static_cast<Loans*>(loans);
  const std::lock_guard lock(self.mutex);
  try {
    Array<std::byte> chunk(self.device, MemoryKind::device, bytes);  // cuDSS needs null for no bytes.
    *start = chunk.data();
    self.chunks.emplace(*start, std::move(chunk));
    return 0;
  } catch (const std::exception&) {
    return 2;  // cudaErrorMemoryAllocation
  }
}

int CudssSolver::Loans::give_back(void* loans, void* start, std::size_t, Stream) {
  auto& self = *static_cast<Loans*>(loans);
  const std::lock_guard lock(self.mutex);
  self.chunks.erase(start);
  return 0;
}

CudssSolver::CudssSolver(DevicePtr device, const Arrays& arrays, cudss::Type type, bool matches)
    : library_(*CudssLibrary::loaded()), loans_{std::move(device)}, rows_(arrays.pattern.rows) {
  const auto start = [&](const auto& calls) { require_success(on_device(*loans_.device, calls), "start"); };
  const auto made = [&](const auto& create, auto destroy) {
    void* object = nullptr;
    start([&] { return create(&object); });
    return Object(object, [destroy, &on = *loans_.device](void* ending) {
      on.queue.wait_if_alive();
      destroy(ending);
    });
  };
  handle_ = made(CUDSS(Create), CUDSS(Destroy));
  const cudss::Allocator allocator{&loans_, Loans::take, Loans::give_back, {"cudamanaged"}};
  start([&] { return CUDSS(SetDeviceMemHandler)(handle_.get(), &allocator); });
  start([&] { return CUDSS(SetThreadingLayer)(handle_.get(), threading_layer().c_str()); });

  config_ = made(CUDSS(ConfigCreate), CUDSS(ConfigDestroy));
  set(cudss::Setting::deterministic, 1);
  if (!matches) set(cudss::Setting::matching, 0);
  // Pivots of two rows do not repeat exactly in superpanels.
  if (type == cudss::Type::symmetric || type == cudss::Type::hermitian) set(cudss::Setting::superpanels, 0);

  const DeviceRows& rows = arrays.pattern;
  const cudss::View view = type == cudss::Type::general ? cudss::View::full : cudss::View::upper;
  matrix_ = made(
      [&](void** matrix) {
        return CUDSS(MatrixCreateCsr)(matrix, rows.rows, rows.rows, rows.entries, rows.row_start, nullptr, rows.column,
                                      arrays.values, CUDA_R_32I, CUDA_R_32I, scalar_data_type, type, view, 0);
      },
      CUDSS(MatrixDestroy));
  const auto column = [&](const Scalar* entries) {
    return made(
        [&](void** matrix) {
          return CUDSS(MatrixCreateDn)(matrix, rows.rows, 1, rows.rows, entries, scalar_data_type, 0);
        },
        CUDSS(MatrixDestroy));
  };
  b_ = column(arrays.b);
  x_ = column(arrays.x);
  data_ = made([&](void** data) { return CUDSS(DataCreate)(handle_.get(), data); },
               [destroy = CUDSS(DataDestroy), handle = handle_.get()](void* data) { destroy(handle, data); });
}

void CudssSolver::set(cudss::Setting setting, int value) {
  require_success(CUDSS(ConfigSet)(config_.get(), setting, &value, sizeof(value)), "take a setting");
}

void CudssSolver::execute(cudss::Phase phase, const char* purpose) {
  const auto run = [&] {
    return CUDSS(Execute)(handle_.get(), phase, config_.get(), data_.get(), matrix_.get(), x_.get(), b_.get());
  };
  require_success(on_device(*loans_.device, run), purpose);
}

bool CudssSolver::get(cudss::Fact which, void* to, std::size_t bytes) {
  std::size_t written = 0;
  return on_device(*loans_.device, [&] {
           return CUDSS(DataGet)(handle_.get(), data_.get(), which, to, bytes, &written);
         }) == Status::success;
}

int CudssSolver::factor() {
  execute(cudss::Phase::factorisation, "factor the matrix");
  if (fact<int>(cudss::Fact::failure) != 0) throw Refusal{"the matrix is singular, or not positive definite"};
  return fact<int>(cudss::Fact::perturbed_pivots);
}

void CudssSolver::solve(bool transposed) {
  set(cudss::Setting::solve_mode, transposed ? 1 : 0);
  execute(cudss::Phase::solve, "solve");
}

bool CudssSolver::get_pivots(Scalar* on_device) { return get(cudss::Fact::pivots, on_device, rows_ * sizeof(Scalar)); }

}  // namespace cudamanaged
