// The part of the binary interface of cuDSS 1 that the plugin uses, so that it builds without that library.
// Handles are opaque pointers, and each function returns a Status.
#pragma once

#include <library_types.h>
#include <array>
#include <cstdint>
#include "runtime/runtime.hpp"

namespace cudamanaged {

namespace cudss {

inline constexpr int major_version = 1;
inline constexpr const char* file_name = "libcudss.so.1";

enum class Status { success, not_initialised, out_of_memory, invalid_value, unsupported };
enum class Phase { analysis = 3, factorisation = 4, solve = 0x3f0 };
enum class Setting { matching = 3, solve_mode = 4, superpanels = 20, deterministic = 24 };
enum class Fact { failure, factor_entries, perturbed_pivots, pivots = 8 };
enum class Type { general, symmetric, hermitian, positive, hermitian_positive };
enum class View { full, lower, upper };

struct Allocator {
  void* context;
  int (*take)(void* context, void** start, std::size_t bytes, Stream);
  int (*give_back)(void* context, void* start, std::size_t bytes, Stream);
  std::array<char, 64> name;
};

/// What cuDSS looks for in a threading layer, under the name cudssThreadingInterface.
struct Threading {
  int (*most_threads)();
  void (*for_each)(int threads, int tasks, void* context, void (*task)(int number, void* context));
  int (*version)(libraryPropertyType, int*);
};

// The types of its functions, each under that one's name less the prefix.
using GetProperty = Status(libraryPropertyType, int*);
using Create = Status(void** handle);
using Destroy = Status(void* handle);
using SetDeviceMemHandler = Status(void* handle, const Allocator*);
using SetThreadingLayer = Status(void* handle, const char* library);
using ConfigCreate = Status(void** config);
using ConfigDestroy = Status(void* config);
using ConfigSet = Status(void* config, Setting, const void* value, std::size_t bytes);
using DataCreate = Status(void* handle, void** data);
using DataDestroy = Status(void* handle, void* data);
using DataGet = Status(void* handle, void* data, Fact, void* value, std::size_t bytes, std::size_t* written);
using MatrixCreateCsr = Status(void** matrix, std::int64_t rows, std::int64_t columns, std::int64_t entries,
                               const void* row_start, const void* row_end, const void* column, const void* values,
                               cudaDataType offset_type, cudaDataType index_type, cudaDataType value_type, Type, View,
                               int base);
using MatrixCreateDn = Status(void** matrix, std::int64_t rows, std::int64_t columns, std::int64_t stride,
                              const void* values, cudaDataType value_type, int layout);
using MatrixDestroy = Status(void* matrix);
using Execute = Status(void* handle, Phase, void* config, void* data, void* matrix, void* x, void* b);

}  // namespace cudss

}  // namespace cudamanaged
