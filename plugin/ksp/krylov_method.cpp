#include "ksp/krylov_method.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "exec/solve_log.hpp"
#include "kernels/core/columns.hpp"

namespace cudamanaged {

void KrylovMethod::run_to_end(Iteration& run) {
  path = run.path();
  const auto end = [](Iteration** pointer) { *pointer = nullptr; };
  const std::unique_ptr<Iteration*, decltype(end)> on_exit(&(running = &run), end);
  iterate(run);
}

void KrylovMethod::solve(KSP ksp) {
  Systems systems(ksp, workspaces_[0], needs_parent_set_up());
  Iteration run(systems);
  run_to_end(run);
}

std::size_t KrylovMethod::most_columns(KSP ksp, std::size_t rows) const {
  constexpr std::size_t share_of_memory = 4;  // The work vectors leave three quarters of the device to the program.
  const std::size_t stride = Systems::stride_for(rows);
  const Device& device = *context().device;
  const std::size_t with_room = device.platform.memory_bytes / device.settings.sharers / share_of_memory /
                                (work_vectors(ksp) * stride * sizeof(Scalar));
  PetscInt batch = PETSC_DECIDE;
  call(KSPGetMatSolveBatchSize(ksp, &batch));
  require(batch >= 1 || batch == PETSC_DECIDE, Failure::out_of_range, "KSPMatSolve() batch size ", batch,
          " must be positive");
  return std::min({columns_at_once(stride), with_room, batch > 0 ? static_cast<std::size_t>(batch) : with_room});
}

bool KrylovMethod::solve_columns(KSP ksp, Mat b, Mat x) {
  const Shape shape = shape_of(x);
  const std::size_t most = shape.size() > 0 ? std::min(shape.columns, most_columns(ksp, shape.rows)) : 0;
  if (most < 2 || !may_fuse(ksp)) return false;
  const std::size_t batches = (shape.columns + most - 1) / most;
  const auto width = static_cast<int>((shape.columns + batches - 1) / batches);
  Workspace& workspace = workspaces_[1];
  if (workspace.rows != shape.rows || workspace.width < width) workspace = {{}, {}, shape.rows, width, {}};

  std::tuple outcome{KSP_CONVERGED_ITERATING, PetscInt{0}, PetscReal{0}};
  for (std::size_t first = 0; first < shape.columns; first += width) {
    Systems systems(ksp, workspace, b, x, first, static_cast<int>(std::min<std::size_t>(width, shape.columns - first)));
    std::optional<Iteration> run;
    systems.with(0, [&] { run.emplace(systems); });
    if (!run->on_device()) {
      inform(ksp, "KSPMatSolve() takes the columns one by one, because ", run->why_on_host());
      return false;
    }
    if (first == 0 && ksp->guess_zero) call(MatZeroEntries(x));
    systems.with(0, [&] { call(PCPreSolve(ksp->pc, ksp)); });
    run_to_end(*run);
    systems.with(0, [&] { call(PCPostSolve(ksp->pc, ksp)); });
    systems.for_each([&](int) {
      ksp->totalits += ksp->its;
      call(KSPConvergedReasonViewFromOptions(ksp));
      if (std::get<0>(outcome) >= 0) outcome = {ksp->reason, ksp->its, ksp->rnorm};
    });
  }
  std::tie(ksp->reason, ksp->its, ksp->rnorm) = outcome;
  note_fused_solve(path);
  inform(ksp, "The fused solver's path: ", path);
  return true;
}

}  // namespace cudamanaged
