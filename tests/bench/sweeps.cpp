// ILU(0)'s two sweeps, against stock's and against their limits.
#include "kernels/sweep/square_pattern.hpp"
#include "matrices.hpp"

namespace bench {
namespace {

struct Timed {
  double set_up, new_values, apply, bytes;
  OwnedVec x;
};

double free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  call_cuda(cudaMemGetInfo(&free, &total));
  return static_cast<double>(free);
}

Timed time_ilu(const HostMatrix& matrix, const Types& types, MatOrderingType ordering) {
  const CooMatrix a(matrix, types.mat, true);
  const OwnedVec b = random_vec(types.vec, matrix.rows(), 1);
  Timed timed{0, 0, 0, 0, random_vec(types.vec, matrix.rows(), 2)};
  call(MatMult(a.mat, b, timed.x));
  Owned<PC, PCDestroy> ilu;
  const auto apply = [&] { call(PCApply(ilu, b, timed.x)); };
  const auto set_up = [&] {
    ilu = {};
    call(PCCreate(PETSC_COMM_SELF, ilu.out()));
    call(PCSetOperators(ilu, a.mat, a.mat));
    call(PCSetType(ilu, PCILU));
    call(PCFactorSetMatOrderingType(ilu, ordering));
    apply();
  };
  // Our pool keeps what it has freed, so the driver's count would not do for our side.
  const auto held = [&] {
    return types.mat == ours.mat ? static_cast<double>(context().device->counters.bytes_in_use) : -free_bytes();
  };
  const double before = held();
  timed.set_up = microseconds(1, set_up, 1);
  timed.bytes = held() - before;
  timed.new_values = microseconds(
      1,
      [&] {
        a.refill();
        apply();
      },
      3);
  timed.apply = microseconds(5, apply, 3);
  return timed;
}

/// Of both triangles together.
double count_levels(const HostMatrix& matrix, bool by_colours) {
  const DevicePtr& device = context().device;
  const auto rows = static_cast<std::int32_t>(matrix.rows());
  const DeviceCsr indices(device, {rows, rows, matrix.row_start.data(), matrix.column.data()});
  const Order order = by_colours ? order_by_colour(device, indices.view()) : Order();
  const SquarePattern pattern = SquarePattern::permuted(device, indices, order, order, false).value();
  return static_cast<double>(Levels(device, {pattern.rows(), Half::lower}).count +
                             Levels(device, {pattern.rows(), Half::upper}).count);
}

void compare(const char* name, const HostMatrix& matrix, double level_time) {
  const Timed theirs = time_ilu(matrix, stock, MATORDERINGNATURAL);
  for (const bool by_colours : {false, true}) {
    const Timed mine = time_ilu(matrix, ours, by_colours ? MATORDERINGMULTICOLOR : MATORDERINGNATURAL);
    if (!by_colours) require_agreement(name, theirs.x, mine.x, 1e-10);
    const double levels = count_levels(matrix, by_colours);
    // Each entry with its index, and for each row and sweep its start, its right-hand side and its result.
    const double least_bytes = 12.0 * static_cast<double>(matrix.column.size()) + 36.0 * matrix.rows();
    const double limit = std::max(least_bytes / copy_rate(), levels * level_time);
    std::printf("%-18s %-8s %6.0f %6.0f %5.1f | %6.0f %6.0f %6.0f %4.0f%% | %7.0f %6.0f | %6.0f %6.0f | %5.0f %5.0f\n",
                name, by_colours ? "colours" : "natural", theirs.apply, mine.apply, theirs.apply / mine.apply, levels,
                levels * level_time, least_bytes / copy_rate(), 100 * limit / mine.apply, theirs.set_up, mine.set_up,
                theirs.new_values, mine.new_values, theirs.bytes / 1e6, mine.bytes / 1e6);
  }
}

}  // namespace

void time_sweeps() {
  constexpr int chain = 20'000;  // One tile, with one row in each level.
  const double level_time = time_ilu(plane(chain, 1), ours, MATORDERINGNATURAL).apply / (2 * chain);
  std::printf("\nILU(0), where a level takes at least %.3f. The last three pairs are stock's and ours.\n", level_time);
  std::printf("%-27s %6s %6s %5s | %6s %6s %6s %5s | %14s | %13s | %11s\n", "", "stock", "ours", "ratio", "levels",
              "chain", "bytes", "limit", "set-up", "new values", "MB");
  compare("7-point 32^3", stencil(32, 7), level_time);
  compare("7-point 100^3", stencil(100, 7), level_time);
  compare("7-point 200^3", stencil(200, 7), level_time);
  compare("27-point 80^3", stencil(80, 27), level_time);
  compare("5-point 1000^2", plane(1000, 1000), level_time);
  compare("unstructured 1.1M", unstructured(104), level_time);
  compare("elasticity 0.2M", elasticity(40), level_time);
  compare("long rows 1.1M", with_long_rows(104), level_time);
}

}  // namespace bench
