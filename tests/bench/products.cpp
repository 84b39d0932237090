#include "matrices.hpp"

namespace bench {
namespace {

struct Timed {
  double product;
  double transposed;
  OwnedVec y;
};

Timed time_product(Mat matrix, const char* vec_type, PetscInt rows, bool also_transposed) {
  const OwnedVec x = random_vec(vec_type, rows, 1);
  Timed timed{0, 0, random_vec(vec_type, rows, 2)};
  if (also_transposed) timed.transposed = microseconds(20, [&] { call(MatMultTranspose(matrix, x, timed.y)); });
  timed.product = microseconds(50, [&] { call(MatMult(matrix, x, timed.y)); });
  return timed;
}

void compare(const char* name, HostMatrix matrix, double target, bool with_sell) {
  const PetscInt rows = matrix.rows();
  const auto entries = static_cast<double>(matrix.column.size());
  const bool transposed = entries < 2e7;  // Setting up the larger ones takes long.
  const Timed theirs = time_product(matrix.as(stock.mat), stock.vec, rows, transposed);
  const double sliced = with_sell ? time_product(matrix.as("sellcuda"), stock.vec, rows, false).product : 0;

  Counters& counters = context().device->counters;
  counters.spmv_kernels.clear();
  const Counters::Count in_use = counters.bytes_in_use;
  const OwnedMat our_matrix = matrix.as(ours.mat);
  require_agreement(name, theirs.y, time_product(our_matrix, ours.vec, rows, false).y, 1e-12);
  const auto matrix_bytes = static_cast<double>(counters.bytes_in_use - in_use);
  const std::string kernel(counters.spmv_kernels.begin()->first);
  const Timed mine = time_product(our_matrix, ours.vec, rows, transposed);

  const double moved = matrix_bytes + 2.0 * sizeof(PetscScalar) * static_cast<double>(rows);
  std::printf("%-18s %-15s %7.1f ", name, kernel.c_str(), theirs.product);
  with_sell ? std::printf("%8.1f", sliced) : std::printf("%8s", "-");
  std::printf(" %7.1f %5.2f %6.2f %7.0f %4.0f%% %6.2f | %7.1f %7.1f\n", mine.product, theirs.product / mine.product,
              target, moved / 1e6, 100 * moved / mine.product / copy_rate(), matrix_bytes / entries, theirs.transposed,
              mine.transposed);
}

}  // namespace

// SELL is left out where converting takes long, or its padding would not fit.
void time_products() {
  std::printf("\n%-18s %-15s %7s %8s %7s %5s %6s %7s %5s %6s | %s\n", "MatMult", "kernel", "stock", "sellcuda", "ours",
              "ratio", "target", "MB", "copy", "B/nz", "transposed: stock, ours");
  compare("7-point 64^3", stencil(64, 7), 1.0, true);
  compare("7-point 128^3", stencil(128, 7), 1.35, true);
  compare("7-point 256^3", stencil(256, 7), 1.6, false);
  compare("27-point 128^3", stencil(128, 27), 1.0, true);
  compare("unstructured 1.1M", unstructured(104), 1.0, true);
  compare("unstructured 5.4M", unstructured(175), 1.0, false);
  compare("elasticity 1.1M", elasticity(72), 1.0, false);
  compare("long rows 1.1M", with_long_rows(104), 1.0, false);
  compare("scale-free 2M", scale_free(2'000'000), 1.0, false);
}

}  // namespace bench
