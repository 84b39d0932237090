#include "mat/storage/pattern.hpp"

#include <algorithm>

#include "exec/context.hpp"
#include "petsc/logging.hpp"

namespace cudamanaged {
namespace {

constexpr const char* reason = "matrix indices";

const std::int32_t* narrowed(CachedIndices& cache, Side side, const Index* indices, std::size_t count) {
  if constexpr (std::is_same_v<Index, std::int32_t>) {
    if (side == Side::host) return reinterpret_cast<const std::int32_t*>(indices);
  }
  if (side == Side::device && !cache.has(side)) cache.adopt(upload_indices(context().device, indices, count));
  return cache.on(context().device, side, reason, [=] { return std::vector<std::int32_t>(indices, indices + count); });
}

std::shared_ptr<DevicePattern> with_plan(std::shared_ptr<DevicePattern> pattern) {
  const SpmvPlan& plan = pattern->plan();
  inform(nullptr, "A pattern of ", pattern->entries(), " entries multiplies with ", plan.describe());
  return pattern;
}

std::shared_ptr<DevicePattern> device_pattern(const DeviceCsr& indices, std::int32_t block) {
  return std::make_shared<DevicePattern>(context().device, indices, context().options.spmv, block);
}

}  // namespace

Pattern::Transposed::Transposed(const RearrangedCsr& csr, std::int32_t block)
    : pattern(with_plan(device_pattern({context().device, csr.view()}, block))),
      value_index(context().device, csr.value_index, reason),
      row_start(upload_indices(context().device, csr.row_start.data(), csr.row_start.size())) {}

void Pattern::adopt(const DeviceCsr& indices) {
  if (!on_device_) on_device_ = device_pattern(indices, block_);
}

const std::shared_ptr<DevicePattern>& Pattern::planned(const Csr& csr) {
  if (!on_device_) adopt({context().device, csr});
  if (!on_device_->is_planned()) with_plan(on_device_);
  return on_device_;
}

const Pattern::Transposed& Pattern::transposed(const Csr& csr) {
  return transposed_ ? *transposed_ : transposed_.emplace(transpose(csr), block_);
}

DeviceRows Pattern::transposed_rows(const Csr& csr) {
  DevicePattern& pattern = *transposed(csr).pattern;
  if (!pattern.has_indices()) pattern.restore_indices({context().device, transpose(csr).view()});
  return pattern.rows();
}

DeviceRows Pattern::extents(const Csr& csr, Side side) {
  if (side == Side::device && on_device_ && on_device_->keeps_indices())
    return {csr.rows, csr.columns, csr.entries(), on_device_->rows().row_start, nullptr};
  return {csr.rows, csr.columns, csr.entries(), narrowed(row_start_, side, csr.row_start, csr.rows + std::size_t{1}),
          nullptr};
}

const DeviceCsr& Pattern::indices(const Csr& csr) {
  if (!on_device_) adopt({context().device, csr});
  if (!on_device_->has_indices()) on_device_->restore_indices({context().device, csr});
  return on_device_->indices();
}

DeviceRows Pattern::rows(const Csr& csr, Side side) {
  if (side == Side::device) return indices(csr).view();
  DeviceRows rows = extents(csr, side);
  rows.column = narrowed(column_, side, csr.column, csr.entries());
  return rows;
}

std::vector<std::int32_t> Pattern::find_diagonal(const Csr& csr) const {
  const HostRows pattern{csr, block_};
  std::vector<std::int32_t> diagonal(pattern.rows());
  for (std::int32_t row = 0; row < pattern.rows(); ++row) diagonal[row] = pattern.find(row, row);
  return diagonal;
}

const std::int32_t* Pattern::diagonal(const Csr& csr, Side side) {
  return diagonal_.on(context().device, side, reason, [&] { return find_diagonal(csr); });
}

const Pattern::Subset* Pattern::find_subset(const std::shared_ptr<Pattern>& other, Side side) const {
  const auto is_it = [&](const Subset& subset) { return subset.side == side && subset.pattern.lock() == other; };
  const auto found = std::find_if(subsets_.begin(), subsets_.end(), is_it);
  return found == subsets_.end() ? nullptr : &*found;
}

void Pattern::add_subset(Subset subset) {
  constexpr std::size_t most = 8;
  subsets_.remove_if([](const Subset& known) { return known.pattern.expired(); });
  if (subsets_.size() == most) subsets_.pop_front();
  subsets_.push_back(std::move(subset));
}

std::size_t Pattern::checksum(const Csr& csr) {
  const auto hash = [](const Index* indices, std::size_t count) {
    std::size_t sum = 0;
    for (std::size_t k = 0; k < count; ++k) sum += static_cast<std::size_t>(indices[k]) * (2 * k + 1);
    return sum;
  };
  if (!checksum_) checksum_ = hash(csr.row_start, csr.rows) ^ hash(csr.column, csr.entries()) << 1U;
  return *checksum_;
}

bool Pattern::has_whole_diagonal(const Csr& csr) {
  if (!whole_diagonal_) {
    const std::vector<std::int32_t> diagonal = find_diagonal(csr);
    whole_diagonal_ = std::find(diagonal.begin(), diagonal.end(), -1) == diagonal.end();
  }
  return *whole_diagonal_;
}

const Index* Pattern::share(std::unique_ptr<Buffer>& copy, const Index* indices, std::size_t count) {
  constexpr const char* reason = "matrix indices";
  if (!copy) {
    std::unique_ptr<Buffer> made(new Buffer(Buffer::allocate_shared(context().device, count * sizeof(Index))));
    made->fill_from_host(indices, made->bytes(), reason);
    copy = std::move(made);
  }
  return reinterpret_cast<const Index*>(copy->acquire({Side::device, Access::read, 0, copy->bytes(), reason}));
}

}  // namespace cudamanaged
