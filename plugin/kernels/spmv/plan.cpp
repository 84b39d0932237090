#include "kernels/spmv/plan.hpp"

#include "kernels/spmv/block_product.hpp"
#include "kernels/spmv/plan_indices.hpp"
#include "kernels/vector/elementwise.hpp"
#include "kernels/vector/formulas.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {

namespace {

IndicesOfPatterns lister_of(const PatternMatrix<Scalar>& matrix) {
  return {{{}, static_cast<std::size_t>(matrix.rows), matrix, nullptr, nullptr}};
}

IndicesOfPieces lister_of(const PieceMatrix<Scalar>& matrix) {
  return {{{}, matrix.tile_count * IndicesOfPieces::team, matrix, nullptr, nullptr}};
}

template <class Column>
IndicesOfTiles<Column> lister_of(const TileMatrix<Scalar, Column>& matrix) {
  return {{{}, matrix.tile_count * IndicesOfTiles<Column>::team, matrix, nullptr, nullptr}};
}

}  // namespace

SpmvPlan::SpmvPlan(const DevicePtr& device, const DeviceCsr& pattern, SpmvRequest request, std::int32_t block)
    : device_(device),
      rows_(pattern.view().rows),
      columns_(pattern.view().columns),
      entries_(pattern.view().entries),
      block_(block) {
  if (entries_ == 0) return;
  choice_ = choose_kernel(pattern, request);
  ++device->counters.spmv_kernels[choice_.kernel];
}

std::string SpmvPlan::describe() const {
  return concat("the kernel \"", choice_.kernel, "\", because ", choice_.reason);
}

SpmvPlan::Choice SpmvPlan::choose_kernel(const DeviceCsr& pattern, SpmvRequest request) {
  if (block_ > 1) {
    blocks_ = pattern;
    return {"blocks", "it is stored by blocks"};
  }
  const RowSurvey survey = survey_rows(device_, pattern.view());
  if (request == SpmvRequest::automatic && !survey.has_mostly_empty_rows(pattern.view()))
    patterns_ = find_patterns(device_, pattern.view(), survey);
  if (patterns_) return {"row patterns", "its rows repeat a few sets of offsets"};

  // Short rows would leave their pieces half empty, and a small matrix has too few tiles to hide the staging.
  const bool suits_pieces = entries_ >= 1 << 21 && entries_ >= std::int64_t{10} * rows_ &&
                            (request == SpmvRequest::automatic || request == SpmvRequest::irregular);
  if ((suits_pieces || request == SpmvRequest::pieces) && !survey.has_mostly_empty_rows(pattern.view())) {
    if (std::optional<TileLayout> pieces = make_pieces(device_, pattern.view(), survey)) {
      tiles_ = std::move(*pieces);
      return {"pieces",
              suits_pieces ? "it is large, and its rows are neither short nor very long" : "it was asked for"};
    }
  }
  tiles_ = make_tiles(device_, pattern, survey, request != SpmvRequest::csr);
  if (request != SpmvRequest::cusparse) {
    if (tiles_.split_rows.size() > 0) return {"long rows", "a row is longer than a tile"};
    if (!tiles_.columns) return {"16-bit offsets", "each tile's columns lie close together"};
    return {"CSR", request == SpmvRequest::csr ? "it was asked for" : "a tile's columns lie far apart"};
  }
  // The tiles stay, for the arrays that cuSPARSE does not accept.
  cusparse_ = std::make_unique<CusparseMatrix>(device_, pattern);
  return {"cuSPARSE", "it was asked for"};
}

bool SpmvPlan::takes_any_step() const {
  return entries_ > 0 && !blocks_ && !cusparse_ && tiles_.listed_rows.size() == 0 && tiles_.split_rows.size() == 0;
}

DeviceCsr SpmvPlan::indices() const {
  Array<std::int32_t> row_start(device_, MemoryKind::device, rows_ + std::size_t{1});
  Array<std::int32_t> column(device_, MemoryKind::device, entries_);
  with_matrix<Scalar>(nullptr, nullptr, [&](const auto& matrix) {
    auto lister = lister_of(matrix);
    lister.row_start = row_start.data();
    lister.column = column.data();
    launch_for_each(device_->queue, lister);
  });
  return {columns_, std::move(row_start), std::move(column)};
}

bool SpmvPlan::lend_offsets(RowsForColumns& rows) const {
  if (!patterns_) return false;
  rows.row_pattern = patterns_->row_pattern.data();
  rows.offsets = patterns_->offsets.data();
  rows.offset_count = patterns_->lengths.size() * patterns_->width;
  rows.width = patterns_->width;
  return true;
}

void SpmvPlan::multiply_blocks(const Scalar* values, const Scalar* x, const AddToBase& result, const Gate* gate,
                               Mailbox* mailbox) const {
  BlockProduct kernel{{{blocks_.value().view(), block_}}, values, x, result, gate};
  if (mailbox && kernel.pattern.values() <= most_entries_to_signal) kernel.signal = mailbox->next_signal();
  launch(device_->queue, kernel);
}

AddToBase SpmvPlan::start_from_base(AddToBase result) const {
  if (result.size == 0 || result.base == result.y) return result;
  if (result.base) {
    launch(device_->queue, ForEach<Map<formula::Identity>>{{result.size, result.y, {{result.base}}, {}}});
  } else {
    launch(device_->queue, ForEach<Map<formula::Constant>>{{result.size, result.y, {}, {{}, Scalar(0)}}});
  }
  result.base = result.y;
  return result;
}

}  // namespace cudamanaged
