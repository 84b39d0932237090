// The product by blocks, and work on many columns at once.
#include "matrices.hpp"

namespace bench {
namespace {

void compare_block_product(int block, int grid) {
  HostMatrix matrix = coupled(grid, block);
  const OwnedVec their_x = random_vec(stock.vec, matrix.rows(), 1);
  const OwnedVec their_y = random_vec(stock.vec, matrix.rows(), 2);
  const OwnedVec x = random_vec(ours.vec, matrix.rows(), 1);
  const OwnedVec y = random_vec(ours.vec, matrix.rows(), 2);
  const OwnedMat theirs = matrix.as(stock.mat);
  const double their_time = microseconds(50, [&] { call(MatMult(theirs, their_x, their_y)); });
  const CooMatrix mine(matrix, MATBAIJCUDAMANAGED, true, block);
  const double time = microseconds(50, [&] { call(MatMult(mine.mat, x, y)); });
  require_agreement("block product", their_y, y, 1e-12);
  const auto values = static_cast<double>(matrix.value.size());
  const double bytes = (values + 2.0 * matrix.rows()) * sizeof(PetscScalar) +
                       (values / block + matrix.rows()) / block * sizeof(std::int32_t);
  print_ratio(concat("blocks of ", block, ", ", std::lround(values / 1e6), "M nonzeros"), their_time, time, 0,
              concat(std::lround(100 * bytes / time / copy_rate()), "% of the copy rate; the target is 85%"));
}

struct ManyColumns {
  static constexpr PetscInt count = 16;

  ManyColumns(HostMatrix& matrix, const Types& types)
      : a(matrix.as(types.mat)), first(random_vec(types.vec, matrix.rows(), 1)) {
    for (OwnedMat* dense : {&b, &x})
      call(MatCreateDenseFromVecType(PETSC_COMM_SELF, types.vec, matrix.rows(), count, matrix.rows(), count,
                                     PETSC_DECIDE, nullptr, dense->out()));
    for (PetscInt k = 0; k < count; ++k) {
      Vec column = nullptr;
      call(MatDenseGetColumnVecWrite(b, k, &column));
      call(VecCopy(random_vec(types.vec, matrix.rows(), k + 1), column));
      call(MatDenseRestoreColumnVecWrite(b, k, &column));
    }
  }

  template <class Work>
  double time(int batch, const Work& work) const {
    const double taken = microseconds(batch, work, 3);
    call(MatGetColumnVector(x, first, 0));
    return taken;
  }

  double time_product() {
    return time(10, [&] { call(MatMatMult(a, b, MAT_REUSE_MATRIX, PETSC_DETERMINE, x.out())); });
  }

  double time_solve(const char* method, const char* preconditioner) const {
    const Solver solver(a, method, preconditioner);
    call(KSPSetTolerances(solver.ksp, 1e-6, 0, PETSC_UNLIMITED, 2000));
    return time(1, [&] { call(KSPMatSolve(solver.ksp, b, x)); });
  }

  OwnedMat a, b, x;
  OwnedVec first;
};

}  // namespace

void time_blocks() {
  print_heading("MatMult: stock AIJ, our BAIJ");
  for (const auto& [block, grid] : {std::pair(3, 93), {4, 77}, {5, 66}}) compare_block_product(block, grid);
}

void time_columns() {
  print_heading("16 columns");
  for (auto& [name, matrix] :
       std::array{std::pair("7-point 128^3", stencil(128, 7)), std::pair("unstructured 1.1M", unstructured(104))}) {
    ManyColumns theirs(matrix, stock);
    ManyColumns mine(matrix, ours);
    print_ratio(concat("MatMatMult, ", name), theirs.time_product(), mine.time_product(), 0);
    require_agreement(name, theirs.first, mine.first, 1e-12);
  }
  HostMatrix matrix = stencil(64, 7);
  const ManyColumns theirs(matrix, stock);
  const ManyColumns mine(matrix, ours);
  for (const auto& [method, our_method, preconditioner, target] : {std::tuple(KSPCG, KSPCG, PCJACOBI, 1.5),
                                                                   {KSPCG, KSPFUSEDCG, PCJACOBI, 15},
                                                                   {KSPBCGS, KSPFUSEDBCGS, PCILU, 0}}) {
    print_ratio(concat("KSPMatSolve 64^3, ", our_method, ", ", preconditioner),
                theirs.time_solve(method, preconditioner), mine.time_solve(our_method, preconditioner), target);
    require_agreement(our_method, theirs.first, mine.first, 1e-3);
  }
}

}  // namespace bench
