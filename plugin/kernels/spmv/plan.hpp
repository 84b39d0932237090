#pragma once

#include <string>

#include "kernels/spmv/columns_product.hpp"
#include "kernels/spmv/cusparse_product.hpp"
#include "kernels/spmv/spmv.hpp"

namespace cudamanaged {

/// The product kernel that the user asks for. A matrix that does not allow that kernel gets another.
enum class SpmvRequest {
  automatic,
  pieces,
  offsets16,
  csr,
  cusparse,
  irregular,  ///< Automatic, for a matrix that is known to have no row patterns.
};

/// A number that is never given again, for something whose addresses a later one might come to have.
inline std::uint64_t next_serial_number() {
  static std::uint64_t latest = 0;
  return ++latest;
}

/// One sparsity pattern in the layout of the kernel that suits it. Serves values of any type.
class SpmvPlan {
 public:
  SpmvPlan(const DevicePtr& device, const DeviceCsr& pattern, SpmvRequest request, std::int32_t block = 1);

  /// The kernel's name, and why it was chosen.
  std::string describe() const;
  /// Whether one kernel hands every row to a step, each from the same thread every time.
  bool takes_any_step() const;
  bool has_blocks() const { return blocks_.has_value(); }
  std::uint64_t serial_number() const { return serial_number_; }
  bool uses_cusparse() const { return cusparse_ != nullptr; }
  std::size_t rows() const { return static_cast<std::size_t>(rows_) * block_; }
  /// Where rows repeat a few sets of offsets, gives those to a product with columns, and returns true.
  bool lend_offsets(RowsForColumns& rows) const;

  /// The pattern that was planned. Only if takes_any_step().
  DeviceCsr indices() const;

  /// Queues the product. Given a mailbox, a short kernel signals when it has done its reading.
  template <class Value>
  void multiply(const Value* values, const Scalar* x, const AddToBase& result, Mailbox* mailbox) const {
    if constexpr (std::is_same_v<Value, Scalar>) {
      if (blocks_) return multiply_blocks(values, x, result, nullptr, mailbox);
      if (cusparse_ && CusparseMatrix::accepts(values, x, result.y))
        return cusparse_->multiply(values, x, result.base ? start_from_base(result) : result);
    }
    Steered<AddToBase> step{entries_ == 0 || tiles_.listed_rows.size() > 0 ? start_from_base(result) : result};
    if (entries_ == 0) return;
    if (mailbox && entries_ <= most_entries_to_signal) step.signal = mailbox->next_signal();
    multiply(values, x, step);
  }

  /// Queues the product unless the gate is shut. Only if has_blocks().
  void multiply_blocks(const Scalar* values, const Scalar* x, const AddToBase& result, const Gate* gate,
                       Mailbox* mailbox = nullptr) const;

  /// Queues the product, and hands its rows to the step. Only if takes_any_step().
  template <class Value, class Step>
  void multiply(const Value* values, const Scalar* x, const Steered<Step>& step) const {
    with_matrix(values, x, [&](const auto& matrix) {
      launch(device_->queue, SparseProduct<std::decay_t<decltype(matrix)>, Step>{step, matrix});
    });
  }

 private:
  /// Beyond this many entries, counting the blocks in costs more than the signal saves.
  static constexpr std::int32_t most_entries_to_signal = 1 << 25;

  struct Choice {
    const char* kernel;
    const char* reason;
  };

  /// Calls `run` with the matrix as the plan's kernel takes it.
  template <class Value, class Run>
  void with_matrix(const Value* values, const Scalar* x, const Run& run) const {
    const Multiplicands<Value> common{rows_, columns_, entries_, values, x};
    if (patterns_) {
      run(PatternMatrix<Value>{common, patterns_->width, patterns_->lengths.size(), patterns_->row_pattern.data(),
                               patterns_->group_start.data(), patterns_->lengths.data(), patterns_->offsets.data()});
    } else if (tiles_.pieces.size() > 0) {
      run(PieceMatrix<Value>{common, tiles_.tiles.size(), tiles_.tiles.data(), tiles_.pieces.data(),
                             tiles_.row_end.data()});
    } else if (tiles_.columns) {
      run(tile_matrix<Value, std::int32_t>(common, tiles_.columns->data()));
    } else {
      run(tile_matrix<Value, std::uint16_t>(common, tiles_.short_columns.data()));
    }
  }

  template <class Value, class Column>
  TileMatrix<Value, Column> tile_matrix(const Multiplicands<Value>& common, const Column* column) const {
    const TileLayout& layout = tiles_;
    return {common,
            layout.tiles.size(),
            layout.row_end.size(),
            layout.split_rows.size(),
            layout.piece_sums.size(),
            layout.tiles.data(),
            column,
            layout.row_end.data(),
            layout.listed_rows.data(),
            layout.split_rows.data(),
            layout.piece_sums.data(),
            reinterpret_cast<unsigned*>(layout.pieces_done.data())};
  }

  Choice choose_kernel(const DeviceCsr& pattern, SpmvRequest request);
  /// Sets y to the base, for kernels that can only add to y.
  AddToBase start_from_base(AddToBase result) const;

  DevicePtr device_;
  std::int32_t rows_;
  std::int32_t columns_;
  std::int32_t entries_;
  Choice choice_{"none", "there are no entries"};
  std::int32_t block_;
  std::optional<DeviceCsr> blocks_;
  std::optional<PatternLayout> patterns_;
  TileLayout tiles_;
  std::unique_ptr<CusparseMatrix> cusparse_;
  std::uint64_t serial_number_ = next_serial_number();
};

}  // namespace cudamanaged
