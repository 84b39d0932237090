// A library with the interface of cuDSS, for -cudamanaged_cudss. It factors a band on the host, and replaces small
// pivots as cuDSS does. -sim_cudss_fault makes it `inexact`, `wrong`, `too_large` or `old`.
#include <dlfcn.h>

#include <algorithm>
#include <numeric>

#include "exec/context.hpp"
#include "petsc/handles.hpp"
#include "solver/direct/cudss_interface.hpp"

using namespace cudamanaged;
using cudss::Status;

namespace {

struct Handle {
  cudss::Allocator allocator{};
  const cudss::Threading* threading = nullptr;
};

struct Config {
  std::map<cudss::Setting, int> values;
};

struct Matrix {
  std::int64_t rows, entries;
  const void *row_start, *column, *values;
  cudss::Type type;
};

bool has_fault(std::string_view fault) {
  const char* given = nullptr;
  call(PetscOptionsFindPair(nullptr, nullptr, "-sim_cudss_fault", &given, nullptr));
  return given && given == fault;
}

template <class T>
std::vector<T> download(const void* from, std::size_t count) {
  std::vector<T> copy(count);
  context().device->runtime->copy(copy.data(), from, count * sizeof(T));
  return copy;
}

void upload(const void* to, const std::vector<Scalar>& values) {
  context().device->runtime->copy(const_cast<void*>(to), values.data(), values.size() * sizeof(Scalar));
}

/// Gaussian elimination with partial pivoting.
struct Band {
  Scalar& at(std::int64_t row, std::int64_t column) { return values[row * (3 * width + 1) + column - row + width]; }
  std::int64_t end(std::int64_t k, int widths) const { return std::min(rows, k + widths * width + 1); }

  void factor(bool must_be_positive) {
    swaps.resize(rows);
    for (std::int64_t k = 0; k < rows; ++k) {
      swaps[k] = k;
      for (std::int64_t i = k; !must_be_positive && i < end(k, 1); ++i) {
        if (magnitude(at(i, k)) > magnitude(at(swaps[k], k))) swaps[k] = i;
      }
      for (std::int64_t j = k; j < end(k, 2); ++j) std::swap(at(k, j), at(swaps[k], j));
      if (must_be_positive && real_part(at(k, k)) <= 0) failure = static_cast<int>(k) + 1;
      if (magnitude(at(k, k)) < 1e-13) ++perturbed;
      if (magnitude(at(k, k)) < 1e-13) at(k, k) = 1e-13;
      for (std::int64_t i = k + 1; i < end(k, 1); ++i) {
        const Scalar multiple = at(i, k) /= at(k, k);
        for (std::int64_t j = k + 1; j < end(k, 2) && !is_zero(multiple); ++j) at(i, j) -= multiple * at(k, j);
      }
    }
  }

  void solve(std::vector<Scalar>& x) {
    for (std::int64_t k = 0; k < rows; ++k) {
      std::swap(x[k], x[swaps[k]]);
      for (std::int64_t i = k + 1; i < end(k, 1); ++i) x[i] -= at(i, k) * x[k];
    }
    for (std::int64_t k = rows - 1; k >= 0; --k) {
      for (std::int64_t j = k + 1; j < end(k, 2); ++j) x[k] -= at(k, j) * x[j];
      x[k] /= at(k, k);
    }
  }

  void solve_transposed(std::vector<Scalar>& x) {
    for (std::int64_t k = 0; k < rows; ++k) {
      x[k] /= at(k, k);
      for (std::int64_t j = k + 1; j < end(k, 2); ++j) x[j] -= at(k, j) * x[k];
    }
    for (std::int64_t k = rows - 1; k >= 0; --k) {
      for (std::int64_t i = k + 1; i < end(k, 1); ++i) x[k] -= at(i, k) * x[i];
      std::swap(x[k], x[swaps[k]]);
    }
  }

  std::int64_t rows = 0, width = 0;
  std::vector<Scalar> values = {};
  std::vector<std::int64_t> swaps = {};
  int failure = 0, perturbed = 0;
};

struct Data {
  std::vector<std::int32_t> row_start, column;
  std::vector<std::int64_t> widths;
  Band band;
  void* on_device = nullptr;
};

int analyses = 0;

Status analyse(const Handle& handle, Data& data, const Matrix& matrix) {
  ++analyses;
  data.row_start = download<std::int32_t>(matrix.row_start, matrix.rows + 1);
  data.column = download<std::int32_t>(matrix.column, matrix.entries);
  data.widths.assign(matrix.rows, -1);
  const auto measure_row = [](int row, void* context) {
    auto& rows = *static_cast<Data*>(context);
    rows.widths[row] = 0;
    for (int k = rows.row_start[row]; k < rows.row_start[row + 1]; ++k)
      rows.widths[row] = std::max<std::int64_t>(rows.widths[row], std::abs(rows.column[k] - row));
  };
  handle.threading->for_each(handle.threading->most_threads(), static_cast<int>(matrix.rows), &data, measure_row);
  const auto [least, most] = std::minmax_element(data.widths.begin(), data.widths.end());
  data.band = {matrix.rows, *most};
  constexpr std::int64_t most_work = 3'000'000'000;
  if (*most * *most * matrix.rows > most_work) return Status::out_of_memory;
  const std::size_t bytes = has_fault("too_large") ? std::size_t{1} << 46 : 4096;
  if (handle.allocator.take(handle.allocator.context, &data.on_device, bytes, nullptr) != 0)
    return Status::out_of_memory;
  return *least < 0 ? Status::invalid_value : Status::success;
}

void factor(Data& data, const Matrix& matrix) {
  using Type = cudss::Type;
  const std::vector<Scalar> values = download<Scalar>(matrix.values, matrix.entries);
  Band& band = data.band = {data.band.rows, data.band.width};
  band.values.resize(band.rows * (3 * band.width + 1));
  const bool is_hermitian = matrix.type == Type::hermitian || matrix.type == Type::hermitian_positive;
  for (std::int64_t row = 0; row < band.rows; ++row) {
    for (int k = data.row_start[row]; k < data.row_start[row + 1]; ++k) {
      const int column = data.column[k];
      if (matrix.type == Type::general || column >= row) band.at(row, column) = values[k];
      if (matrix.type != Type::general && column > row)
        band.at(column, row) = is_hermitian ? conjugate(values[k]) : values[k];
    }
  }
  band.factor(matrix.type == Type::positive || matrix.type == Type::hermitian_positive);
  const Real error = has_fault("inexact") ? 1e-3 : has_fault("wrong") ? -2 : 0;
  band.at(band.rows / 2, band.rows / 2) *= 1 + error;
}

template <class T>
Status make(void** made, T object = {}) {
  *made = new T(std::move(object));
  return Status::success;
}

template <class T>
Status destroy(void* object) {
  delete static_cast<T*>(object);
  return Status::success;
}

template <class T>
Status give(void* to, std::size_t bytes, T value) {
  if (bytes != sizeof(T)) return Status::invalid_value;
  *static_cast<T*>(to) = value;
  return Status::success;
}

}  // namespace

extern "C" {

int count_analyses() { return analyses; }

Status cudssGetProperty(libraryPropertyType part, int* number) {
  *number = part == MAJOR_VERSION ? (has_fault("old") ? 0 : 1) : 7;
  return Status::success;
}

Status cudssCreate(void** handle) { return make<Handle>(handle); }
Status cudssDestroy(void* handle) { return destroy<Handle>(handle); }
Status cudssConfigCreate(void** config) { return make<Config>(config); }
Status cudssConfigDestroy(void* config) { return destroy<Config>(config); }
Status cudssDataCreate(void*, void** data) { return make<Data>(data); }
Status cudssMatrixDestroy(void* matrix) { return destroy<Matrix>(matrix); }

Status cudssDataDestroy(void* handle, void* data) {
  const cudss::Allocator& allocator = static_cast<Handle*>(handle)->allocator;
  allocator.give_back(allocator.context, static_cast<Data*>(data)->on_device, 0, nullptr);
  return destroy<Data>(data);
}

Status cudssSetDeviceMemHandler(void* handle, const cudss::Allocator* allocator) {
  static_cast<Handle*>(handle)->allocator = *allocator;
  return Status::success;
}

Status cudssSetThreadingLayer(void* handle, const char* library) {
  const void* const found = dlsym(dlopen(library, RTLD_NOW), "cudssThreadingInterface");
  static_cast<Handle*>(handle)->threading = static_cast<const cudss::Threading*>(found);
  return found ? Status::success : Status::invalid_value;
}

Status cudssConfigSet(void* config, cudss::Setting setting, const void* value, std::size_t) {
  static_cast<Config*>(config)->values[setting] = *static_cast<const int*>(value);
  return Status::success;
}

Status cudssMatrixCreateCsr(void** matrix, std::int64_t rows, std::int64_t, std::int64_t entries, const void* row_start,
                            const void*, const void* column, const void* values, cudaDataType, cudaDataType,
                            cudaDataType, cudss::Type type, cudss::View, int) {
  return make(matrix, Matrix{rows, entries, row_start, column, values, type});
}

Status cudssMatrixCreateDn(void** matrix, std::int64_t rows, std::int64_t, std::int64_t, const void* values,
                           cudaDataType, int) {
  return make(matrix, Matrix{rows, rows, nullptr, nullptr, values, {}});
}

Status cudssDataGet(void*, void* data, cudss::Fact fact, void* to, std::size_t bytes, std::size_t*) {
  Band& band = static_cast<Data*>(data)->band;
  if (fact == cudss::Fact::factor_entries) return give(to, bytes, static_cast<std::int64_t>(band.values.size()));
  if (fact != cudss::Fact::pivots) return give(to, bytes, fact == cudss::Fact::failure ? band.failure : band.perturbed);
  std::vector<Scalar> pivots(band.rows);
  for (std::int64_t k = 0; k < band.rows; ++k) pivots[k] = band.at(k, k);
  upload(to, pivots);
  return Status::success;
}

Status cudssExecute(void* handle, cudss::Phase phase, void* config, void* data, void* matrix, void* x, void* b) {
  auto& kept = *static_cast<Data*>(data);
  if (phase == cudss::Phase::analysis)
    return analyse(*static_cast<Handle*>(handle), kept, *static_cast<Matrix*>(matrix));
  if (phase == cudss::Phase::factorisation) factor(kept, *static_cast<Matrix*>(matrix));
  if (phase != cudss::Phase::solve) return Status::success;
  std::vector<Scalar> entries = download<Scalar>(static_cast<Matrix*>(b)->values, kept.band.rows);
  static_cast<Config*>(config)->values[cudss::Setting::solve_mode] == 0 ? kept.band.solve(entries)
                                                                        : kept.band.solve_transposed(entries);
  upload(static_cast<Matrix*>(x)->values, entries);
  return Status::success;
}
}
