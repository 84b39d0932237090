#include "solver/builder.hpp"

#include "solver/rearranged_matrix.hpp"

#include "kernels/sparse/rearranging.hpp"

namespace cudamanaged {

static OperatorPtr build(const node::Host&, Site&) { throw Refusal{"a part of the solver is on the host"}; }
static OperatorPtr build(const node::Identity&, Site& site) { return scaling_by(site.engine, site.size, nullptr); }
static OperatorPtr build(const node::Prepared& prepared, Site& site) { return site.supply.ready(prepared.ready); }

static OperatorPtr build(const node::Fetch& fetch, Site& site) { return site.supply.fetching(fetch); }

static OperatorPtr build(const node::Diagonal& diagonal, Site& site) {
  const Scalar* const factors = site.supply.values(diagonal.factors);
  site.built_in.add(factors);
  return scaling_by(site.engine, site.size, factors);
}

static OperatorPtr build(const node::Chain& chain, Site& site) {
  OperatorPtr first = site.child(chain.first, site.size);
  OperatorPtr second = site.child(chain.second, first->rows);
  Scalar* const room = second->works_in_place() ? nullptr : site.room(first->rows);
  return chain_of(std::move(first), std::move(second), room);
}

static DeviceMatrix<Scalar> chosen_rows(const node::Product& product, Site& site) {
  const Supply::Versions matrix = site.supply.versions(product.matrix);
  const Supply::Versions rows = site.supply.versions(product.rows);
  RearrangedMatrix& kept = site.kept(mix(matrix.slot, rows.slot), mix(matrix.pattern, rows.pattern), [&] {
    const Selection chosen = site.supply.indices(product.rows);
    const DevicePtr& device = site.engine.device;
    return RearrangedMatrix(
        device, select_rows(device, site.supply.entries(product.matrix).pattern.view(), chosen.index, chosen.count));
  });
  if (kept.version() != matrix.values) {
    const Supply::Entries entries = site.supply.entries(product.matrix);
    kept.fill(entries.values, entries.pattern.view().entries, matrix.values);
  }
  return kept.matrix();
}

OperatorPtr build(const node::Product& product, Site& site) {
  DeviceMatrix<Scalar> matrix =
      product.rows ? chosen_rows(product, site) : site.supply.multiplier(product.matrix, product.transposed);
  const SpmvPlan& plan = matrix.pattern()->plan();
  if (plan.uses_cusparse()) throw Refusal{"a product uses cuSPARSE"};
  site.built_in.add(plan.serial_number(), matrix.values());
  Scalar* const room = needs_room(plan) ? site.room(plan.rows()) : nullptr;
  return product_with(site.engine, std::move(matrix), room);
}

OperatorPtr Builder::build(const Node& tree, std::size_t size) {
  built_in.add(tree.shape(), size);
  Site site(*this, tree.shape(), size);
  return std::visit([&](const auto& kind) { return cudamanaged::build(kind, site); }, tree.held().kind);
}

void Cache::drop_unused() {
  for (auto entry = entries_.begin(); entry != entries_.end();)
    entry = std::exchange(entry->second.is_used, false) ? std::next(entry) : entries_.erase(entry);
}

Selection Site::selection(const node::Indices& indices, std::size_t otherwise) const {
  if (!indices) return Selection::all(otherwise);
  const Selection found = supply.indices(indices);
  built_in.add(found.index, found.count, found.extent);
  return found;
}

std::vector<std::int32_t> Site::download(const node::Indices& indices) const {
  const Selection list = supply.indices(indices);
  std::vector<std::int32_t> copy(list.count);
  engine.device->queue.copy(copy.data(), list.index, list.count * sizeof(std::int32_t), Side::host, "matrix indices");
  return copy;
}

bool Site::is_due(const node::SetUp& set_up, const node::Lag& lag, std::optional<std::uint64_t>& filled_at) const {
  const std::uint64_t latest = set_up ? supply.versions(set_up).values : 0;
  if (filled_at == latest) return false;
  if (lag.is_lagged) throw Refusal{"a preconditioner is reused, and the matrix that it was set up for is gone"};
  filled_at = latest;
  return true;
}

}  // namespace cudamanaged
