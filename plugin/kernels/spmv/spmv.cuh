#pragma once

#include "kernels/spmv/pattern_product.cuh"
#include "kernels/spmv/piece_product.cuh"
#include "kernels/spmv/tile_product.cuh"

#define CUDAMANAGED_INSTANTIATE_PRODUCTS(Value, ...)                                                        \
  template int run_on_gpu(const SparseProduct<PatternMatrix<Value>, __VA_ARGS__>&, const Gpu&);             \
  template int run_on_gpu(const SparseProduct<PieceMatrix<Value>, __VA_ARGS__>&, const Gpu&);               \
  template int run_on_gpu(const SparseProduct<TileMatrix<Value, std::uint16_t>, __VA_ARGS__>&, const Gpu&); \
  template int run_on_gpu(const SparseProduct<TileMatrix<Value, std::int32_t>, __VA_ARGS__>&, const Gpu&)
