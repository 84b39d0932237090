#include "kernels/spmv_plan.hpp"

#include "kernels/elementwise.hpp"
#include "kernels/formulas.hpp"

namespace cudamanaged {
namespace {

/// Beyond this, counting the blocks in costs more than the signal saves.
constexpr std::int32_t most_entries_to_signal = 1 << 22;

template <class T>
Array<T> upload(const DevicePtr& device, const std::vector<T>& indices) {
  return {device, indices, "matrix indices"};
}

}  // namespace

SpmvPlan::SpmvPlan(const DevicePtr& device, const Csr& csr, bool transposed, SpmvRequest request)
    : device_(device),
      rows_(transposed ? csr.columns : csr.rows),
      columns_(transposed ? csr.rows : csr.columns),
      entries_(csr.entries()) {
  if (entries_ == 0) return;
  if (transposed) {
    const TransposedCsr flipped = transpose(csr);
    value_index_ = upload(device, flipped.value_index);
    choose_kernel({rows_, columns_, flipped.row_start.data(), flipped.column.data()}, request);
  } else {
    choose_kernel(csr, request);
  }
  ++device->counters.spmv_kernels[kernel_name_];
}

void SpmvPlan::choose_kernel(const Csr& csr, SpmvRequest request) {
  if (request == SpmvRequest::automatic && !has_mostly_empty_rows(csr)) {
    if (const std::optional<PatternLayout> layout = find_patterns(csr)) {
      patterns_ = {layout->width, upload(device_, layout->row_pattern), upload(device_, layout->group_start),
                   upload(device_, layout->lengths), upload(device_, layout->offsets)};
      kernel_name_ = "row patterns";
      return;
    }
  }

  const TileLayout layout = make_tiles(csr, request != SpmvRequest::csr);
  tiles_ = {upload(device_, layout.tiles),
            upload(device_, layout.row_end),
            upload(device_, layout.short_columns),
            upload(device_, layout.listed_rows),
            upload(device_, layout.columns),
            upload(device_, layout.split_rows),
            Array<Scalar>(device_, MemoryKind::device, layout.pieces),
            upload(device_, std::vector<unsigned>(layout.split_rows.size()))};
  kernel_name_ = layout.pieces > 0 ? "long rows" : layout.columns.empty() ? "16-bit offsets" : "CSR";

  // The tiles stay, for the arrays that cuSPARSE does not accept.
  if (request == SpmvRequest::cusparse && value_index_.size() == 0) {
    cusparse_ = std::make_unique<CusparseMatrix>(device_, csr);
    kernel_name_ = "cuSPARSE";
  }
}

Product SpmvPlan::start_from_base(Product product) const {
  const auto size = static_cast<std::size_t>(rows_);
  if (size == 0 || product.base == product.y) return product;
  if (product.base) {
    launch(device_->queue, ForEach<Map<formula::Identity>>{{size, product.y, {{product.base}}, {}}});
  } else {
    launch(device_->queue, ForEach<Map<formula::Constant>>{{size, product.y, {}, {{}, Scalar(0)}}});
  }
  product.base = product.y;
  return product;
}

template <class Column>
void SpmvPlan::launch_tiles(const SparseKernel& common, const Column* columns) const {
  const Tiles& t = *tiles_;
  launch(device_->queue,
         TileProduct<Column>{common, t.tiles.size(), t.row_end.size(), t.split_rows.size(), t.piece_sums.size(),
                             t.tiles.data(), columns, t.row_end.data(), t.listed_rows.data(), t.split_rows.data(),
                             t.piece_sums.data(), t.pieces_done.data()});
}

bool SpmvPlan::multiply(const Product& product, Mailbox* mailbox) const {
  if (entries_ == 0) {
    start_from_base(product);
    return false;
  }
  if (cusparse_ && CusparseMatrix::accepts(product)) {
    cusparse_->multiply(product.base ? start_from_base(product) : product);
    return false;
  }

  const bool signals = mailbox && entries_ <= most_entries_to_signal;
  const bool skips_rows = tiles_ && tiles_->listed_rows.size() > 0;
  const SparseKernel common{rows_,
                            columns_,
                            entries_,
                            skips_rows ? start_from_base(product) : product,
                            value_index_.data(),
                            signals ? mailbox->next_signal() : Signal{}};
  if (patterns_) {
    const Patterns& p = *patterns_;
    launch(device_->queue, PatternProduct{common, p.width, p.lengths.size(), p.row_pattern.data(), p.group_start.data(),
                                          p.lengths.data(), p.offsets.data()});
  } else if (tiles_->short_columns.size() > 0) {
    launch_tiles(common, tiles_->short_columns.data());
  } else {
    launch_tiles(common, tiles_->columns.data());
  }
  return signals;
}

}  // namespace cudamanaged
