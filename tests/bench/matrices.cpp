#include "matrices.hpp"

#include <future>
#include <numeric>
#include <random>

namespace bench {
namespace {

/// In [0.5, 1.5), and the same for (i, j) as for (j, i).
double coupling(std::uint64_t i, std::uint64_t j) {
  const std::uint64_t mixed = (std::min(i, j) * 0x9e3779b97f4a7c15 + std::max(i, j)) * 0xbf58476d1ce4e5b9;
  return 0.5 + static_cast<double>(mixed >> 40) / (1 << 24);
}

template <class Columns>
void append_rows(HostMatrix& matrix, int first, int end, const Columns& columns_of) {
  std::vector<int> columns;
  for (int row = first; row < end; ++row) {
    columns.assign(1, row);
    columns_of(row, columns);
    std::sort(columns.begin(), columns.end());
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
    double diagonal = 1e-4;
    for (const int column : columns) diagonal += column == row ? 0 : coupling(row, column);
    for (const int column : columns) {
      matrix.column.push_back(column);
      matrix.value.emplace_back(column == row ? diagonal : -coupling(row, column));
    }
    matrix.row_start.push_back(static_cast<PetscInt>(matrix.column.size()));
  }
}

template <class Columns>
HostMatrix build(int rows, const Columns& columns_of) {
  constexpr std::int64_t count = 16;
  std::vector<std::future<HostMatrix>> futures;
  futures.reserve(count);
  for (int k = 0; k < count; ++k) {
    futures.push_back(std::async(std::launch::async, [&, k] {
      HostMatrix part;
      append_rows(part, static_cast<int>(k * std::int64_t{rows} / count),
                  static_cast<int>((k + 1) * std::int64_t{rows} / count), columns_of);
      return part;
    }));
  }
  std::vector<HostMatrix> parts;
  std::size_t entries = 0;
  for (auto& future : futures) entries += parts.emplace_back(future.get()).column.size();

  HostMatrix matrix;
  matrix.column.reserve(entries);
  matrix.value.reserve(entries);
  for (const HostMatrix& part : parts) {
    const PetscInt before = matrix.row_start.back();
    std::transform(part.row_start.begin() + 1, part.row_start.end(), std::back_inserter(matrix.row_start),
                   [=](PetscInt start) { return before + start; });
    matrix.column.insert(matrix.column.end(), part.column.begin(), part.column.end());
    matrix.value.insert(matrix.value.end(), part.value.begin(), part.value.end());
  }
  return matrix;
}

template <class Visit>
void for_neighbours(int n, int node, int points, const Visit& visit) {
  const int x = node % n;
  const int y = node / n % n;
  const int z = node / n / n;
  for (int k = std::max(z - 1, 0); k <= std::min(z + 1, n - 1); ++k) {
    for (int j = std::max(y - 1, 0); j <= std::min(y + 1, n - 1); ++j) {
      for (int i = std::max(x - 1, 0); i <= std::min(x + 1, n - 1); ++i) {
        if (points == 27 || std::abs(i - x) + std::abs(j - y) + std::abs(k - z) <= 1) visit(i + n * (j + n * k));
      }
    }
  }
}

}  // namespace

OwnedMat HostMatrix::as(const char* type) {
  OwnedMat on_arrays;
  call(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, rows(), rows(), row_start.data(), column.data(), value.data(),
                                 on_arrays.out()));
  OwnedMat mat;
  call(MatDuplicate(on_arrays, MAT_COPY_VALUES, mat.out()));
  if (std::string_view(type) == "sellcuda") call(MatConvert(mat, MATSELL, MAT_INPLACE_MATRIX, mat.out()));
  call(MatConvert(mat, type, MAT_INPLACE_MATRIX, mat.out()));
  return mat;
}

CooMatrix::CooMatrix(const HostMatrix& matrix, const char* type, bool in_csr_order, PetscInt block_size)
    : values(matrix.value.size()) {
  const PetscInt size = matrix.rows();
  std::vector<PetscInt> rows(matrix.column.size());
  std::vector<PetscInt> columns = matrix.column;
  std::vector<PetscScalar> listed = matrix.value;
  for (PetscInt row = 0; row < size; ++row) {
    const PetscInt first = matrix.row_start[row];
    const PetscInt end = matrix.row_start[row + 1];
    std::fill(rows.begin() + first, rows.begin() + end, row);
    if (in_csr_order) continue;
    std::reverse(columns.begin() + first, columns.begin() + end);
    std::reverse(listed.begin() + first, listed.begin() + end);
  }
  call_cuda(cudaMemcpy(values.data, listed.data(), listed.size() * sizeof(PetscScalar), cudaMemcpyDefault));
  call(MatCreate(PETSC_COMM_SELF, mat.out()));
  call(MatSetSizes(mat, size, size, size, size));
  call(MatSetBlockSize(mat, block_size));
  call(MatSetType(mat, type));
  preallocation_time = microseconds_once([&] {
    call(MatSetPreallocationCOO(mat, static_cast<PetscCount>(rows.size()), rows.data(), columns.data()));
    refill();
  });
}

HostMatrix stencil(int n, int points) {
  return build(n * n * n, [&](int row, auto& columns) {
    for_neighbours(n, row, points, [&](int node) { columns.push_back(node); });
  });
}

HostMatrix plane(int n, int lines) {
  return build(n * lines, [=](int row, std::vector<int>& columns) {
    if (row % n > 0) columns.push_back(row - 1);
    if (row % n < n - 1) columns.push_back(row + 1);
    if (row / n > 0) columns.push_back(row - n);
    if (row / n < lines - 1) columns.push_back(row + n);
  });
}

HostMatrix unstructured(int n) {
  const int nodes = n * n * n;
  std::mt19937 random(1);
  std::vector<int> node_at(nodes);
  std::iota(node_at.begin(), node_at.end(), 0);
  for (int first = 0; first < nodes; first += 4 * n) {
    std::shuffle(node_at.begin() + first, node_at.begin() + std::min(first + 4 * n, nodes), random);
  }
  std::vector<int> row_of(nodes);
  for (int row = 0; row < nodes; ++row) row_of[node_at[row]] = row;
  return build(nodes, [&](int row, auto& columns) {
    for_neighbours(n, node_at[row], 27, [&](int node) {
      if (coupling(node_at[row], node) < 1.04) columns.push_back(row_of[node]);
    });
  });
}

HostMatrix with_long_rows(int n) {
  const int rows = n * n * n;
  return build(rows, [&](int row, auto& columns) {
    for_neighbours(n, row, 7, [&](int node) { columns.push_back(node); });
    if (row % (rows / 8) != rows / 16) return;
    for (int column = 0; column < rows; column += 4) columns.push_back(column);
  });
}

HostMatrix elasticity(int n) {
  return build(3 * n * n * n, [&](int row, auto& columns) {
    for_neighbours(n, row / 3, 27,
                   [&](int node) { columns.insert(columns.end(), {3 * node, 3 * node + 1, 3 * node + 2}); });
  });
}

HostMatrix coupled(int n, int block) {
  const HostMatrix nodes = stencil(n, 7);
  HostMatrix matrix;
  for (PetscInt row = 0; row < nodes.rows() * block; ++row) {
    for (PetscInt k = nodes.row_start[row / block]; k < nodes.row_start[row / block + 1]; ++k) {
      for (int j = 0; j < block; ++j) {
        matrix.column.push_back(nodes.column[k] * block + j);
        const double time_term = nodes.column[k] == row / block ? 1.02 : 1;
        matrix.value.push_back(nodes.value[k] * time_term * (j == row % block ? 1 : 0.5 / block));
      }
    }
    matrix.row_start.push_back(static_cast<PetscInt>(matrix.column.size()));
  }
  return matrix;
}

HostMatrix scale_free(int rows) {
  return build(rows, [&](int row, auto& columns) {
    std::minstd_rand random(static_cast<unsigned>(coupling(row, rows) * 1e9));
    std::uniform_real_distribution<double> share(1.0 / rows, 1);
    std::uniform_int_distribution<int> anywhere(0, rows - 1);
    const auto length = static_cast<int>(3 * std::pow(share(random), -0.75));
    for (int k = 0; k < length; ++k) columns.push_back(anywhere(random));
  });
}

Solver::Solver(Mat matrix, const char* method, const char* preconditioner_type) {
  PC preconditioner = nullptr;
  call(KSPCreate(PETSC_COMM_SELF, ksp.out()));
  call(KSPSetOperators(ksp, matrix, matrix));
  call(KSPSetType(ksp, method));
  call(KSPGetPC(ksp, &preconditioner));
  call(PCSetType(preconditioner, preconditioner_type));
  call(KSPSetFromOptions(ksp));
}

void Solver::solve(Vec b, Vec x, int iterations) const {
  PetscInt done = 0;
  call(KSPSetTolerances(ksp, 0, 0, PETSC_UNLIMITED, iterations));
  call(KSPSolve(ksp, b, x));
  call(KSPGetIterationNumber(ksp, &done));
  require(done == iterations, Failure::wrong_state, "The solver stopped after ", done, " iterations");
}

}  // namespace bench
