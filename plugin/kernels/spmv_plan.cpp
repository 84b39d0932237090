#include "kernels/spmv_plan.hpp"

#include "kernels/elementwise.hpp"
#include "kernels/formulas.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

/// Beyond this many entries, counting the blocks in costs more than the signal saves.
constexpr std::int32_t most_entries_to_signal = 1 << 25;

template <class T>
Array<T> upload(const DevicePtr& device, const std::vector<T>& indices) {
  return {device, indices, "matrix indices"};
}

}  // namespace

SpmvPlan::SpmvPlan(const DevicePtr& device, const Csr& csr, SpmvRequest request)
    : device_(device), rows_(csr.rows), columns_(csr.columns), entries_(csr.entries()) {
  if (entries_ == 0) return;
  choice_ = choose_kernel(csr, request);
  ++device->counters.spmv_kernels[choice_.kernel];
}

std::string SpmvPlan::describe() const {
  return concat("the kernel \"", choice_.kernel, "\", because ", choice_.reason);
}

SpmvPlan::Choice SpmvPlan::choose_kernel(const Csr& csr, SpmvRequest request) {
  if (request == SpmvRequest::automatic && !has_mostly_empty_rows(csr)) {
    if (const std::optional<PatternLayout> layout = find_patterns(csr)) {
      patterns_ = {layout->width, upload(device_, layout->row_pattern), upload(device_, layout->group_start),
                   upload(device_, layout->lengths), upload(device_, layout->offsets)};
      return {"row patterns", "its rows repeat a few sets of offsets"};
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
  if (request != SpmvRequest::cusparse) {
    if (layout.pieces > 0) return {"long rows", "a row is longer than a tile"};
    if (layout.columns.empty()) return {"16-bit offsets", "each tile's columns lie close together"};
    return {"CSR", request == SpmvRequest::csr ? "it was asked for" : "a tile's columns lie far apart"};
  }
  cusparse_ = std::make_unique<CusparseMatrix>(device_, csr);  // The tiles stay, for the arrays it does not accept.
  return {"cuSPARSE", "it was asked for"};
}

bool SpmvPlan::takes_any_step() const {
  return entries_ > 0 && !cusparse_ && tiles_.listed_rows.size() == 0 && tiles_.split_rows.size() == 0;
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

bool SpmvPlan::multiply(const Scalar* values, const Scalar* x, const AddToBase& result, Mailbox* mailbox) const {
  if (entries_ == 0) {
    start_from_base(result);
    return false;
  }
  if (cusparse_ && CusparseMatrix::accepts(values, x, result.y)) {
    cusparse_->multiply(values, x, result.base ? start_from_base(result) : result);
    return false;
  }
  Steered<AddToBase> step{tiles_.listed_rows.size() > 0 ? start_from_base(result) : result};
  const bool signals = mailbox && entries_ <= most_entries_to_signal;
  if (signals) step.signal = mailbox->next_signal();
  multiply(values, x, step);
  return signals;
}

}  // namespace cudamanaged
