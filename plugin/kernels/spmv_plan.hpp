#pragma once

#include "kernels/cusparse_product.hpp"
#include "kernels/spmv.hpp"

namespace cudamanaged {

/// A request is followed where the matrix allows it.
enum class SpmvRequest { automatic, offsets16, csr, cusparse };

/// One sparsity pattern on the device, with the kernel that suits it.
class SpmvPlan {
 public:
  SpmvPlan(const DevicePtr& device, const Csr& csr, SpmvRequest request);

  /// The kernel's name, and why it was chosen.
  std::string describe() const;

  /// Queues the product. Given a mailbox, a short kernel signals when it has done reading; returns whether it will.
  bool multiply(const Scalar* values, const Scalar* x, const AddToBase& result, Mailbox* mailbox) const;

  /// Whether one kernel hands every row to a step, each from the same thread every time.
  bool takes_any_step() const;
  template <class Step>
  void multiply(const Scalar* values, const Scalar* x, const Steered<Step>& step) const {
    const Multiplicands common{rows_, columns_, entries_, values, x};
    const auto run = [&](const auto& matrix) {
      launch(device_->queue, SparseProduct<std::decay_t<decltype(matrix)>, Step>{step, matrix});
    };
    if (patterns_) {
      run(patterns_->matrix(common));
    } else if (tiles_.short_columns.size() > 0) {
      run(tiles_.matrix(common, tiles_.short_columns.data()));
    } else {
      run(tiles_.matrix(common, tiles_.columns.data()));
    }
  }

 private:
  struct Patterns {
    PatternMatrix matrix(const Multiplicands& common) const {
      return {common, width, lengths.size(), row_pattern.data(), group_start.data(), lengths.data(), offsets.data()};
    }

    int width;
    Array<std::uint8_t> row_pattern;
    Array<std::int32_t> group_start, lengths, offsets;
  };
  struct Tiles {
    template <class Column>
    TileMatrix<Column> matrix(const Multiplicands& common, const Column* column) const {
      return {common, tiles.size(),   row_end.size(),     split_rows.size(), piece_sums.size(), tiles.data(),
              column, row_end.data(), listed_rows.data(), split_rows.data(), piece_sums.data(), pieces_done.data()};
    }

    Array<Tile> tiles;
    Array<std::uint16_t> row_end, short_columns;
    Array<std::int32_t> listed_rows, columns;
    Array<SplitRow> split_rows;
    Array<Scalar> piece_sums;
    Array<unsigned> pieces_done;
  };

  struct Choice {
    const char* kernel;
    const char* reason;
  };

  Choice choose_kernel(const Csr& csr, SpmvRequest request);
  /// Sets y to the base, for kernels that can only add to it.
  AddToBase start_from_base(AddToBase result) const;

  DevicePtr device_;
  std::int32_t rows_;
  std::int32_t columns_;
  std::int32_t entries_;
  Choice choice_{"none", "there are no entries"};
  std::optional<Patterns> patterns_;
  Tiles tiles_;
  std::unique_ptr<CusparseMatrix> cusparse_;
};

}  // namespace cudamanaged
