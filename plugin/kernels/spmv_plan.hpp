#pragma once

#include "kernels/cusparse_product.hpp"
#include "kernels/spmv.hpp"

namespace cudamanaged {

/// A request is followed where the matrix allows it.
enum class SpmvRequest { automatic, offsets16, csr, cusparse };

/// One sparsity pattern on the device, with the kernel that suits it.
class SpmvPlan {
 public:
  /// With `transposed`, the plan multiplies by the transpose, still reading the values in their own order.
  SpmvPlan(const DevicePtr& device, const Csr& csr, bool transposed, SpmvRequest request);

  const char* kernel_name() const { return kernel_name_; }
  /// Queues the product. Given a mailbox, a short kernel signals when it has done reading; returns whether it will.
  bool multiply(const Product& product, Mailbox* mailbox) const;

 private:
  struct Patterns {
    int width;
    Array<std::uint8_t> row_pattern;
    Array<std::int32_t> group_start, lengths, offsets;
  };
  struct Tiles {
    Array<Tile> tiles;
    Array<std::uint16_t> row_end, short_columns;
    Array<std::int32_t> listed_rows, columns;
    Array<SplitRow> split_rows;
    Array<Scalar> piece_sums;
    Array<unsigned> pieces_done;
  };

  void choose_kernel(const Csr& csr, SpmvRequest request);
  /// Sets y to the base, for kernels that can only add to it.
  Product start_from_base(Product product) const;
  template <class Column>
  void launch_tiles(const SparseKernel& common, const Column* columns) const;

  DevicePtr device_;
  std::int32_t rows_;
  std::int32_t columns_;
  std::int32_t entries_;
  const char* kernel_name_ = "empty";
  Array<std::int32_t> value_index_;
  std::optional<Patterns> patterns_;
  std::optional<Tiles> tiles_;
  std::unique_ptr<CusparseMatrix> cusparse_;
};

}  // namespace cudamanaged
