#include "supply/described.hpp"

namespace cudamanaged {

/// As with an additive field split that has Jacobi in each field.
static bool is_sum_of_scalings(const Node& tree) {
  const auto* const sum = tree.as<node::Stages>();
  const auto same = [](node::Piece a, node::Piece b) { return a.id == b.id; };
  return sum && std::all_of(sum->stages.begin(), sum->stages.end(), [&](const node::Stage& stage) {
           const auto &from = stage.from.pieces, &to = stage.to.pieces;
           return !stage.coupling && (stage.solver.as<node::Diagonal>() || stage.solver.as<node::Identity>()) &&
                  std::equal(from.begin(), from.end(), to.begin(), to.end(), same);
         });
}

void Described::read(const Read& set_parts, const Group* group, bool joins_blocks) {
  sources_ = {};
  is_supplied_ = is_build_long_ = false;
  if (joins_blocks) cache_.drop_unused();
  matrix = preconditioner = removal = {};
  set_parts({sources_, group, joins_blocks});
}

void Described::prepare(const Read& set_parts, std::size_t rows) {
  Group alone;
  for (const bool joins_blocks : {true, false}) {
    read(set_parts, nullptr, joins_blocks);
    const bool is_described = static_cast<bool>(preconditioner);
    supply(alone, rows);
    if (preconditioner || !is_described || !sources_.has_joined_blocks) return;
  }
}

std::vector<Node> Described::trees() {
  std::vector<Node> all;
  for (const Part* part : parts()) {
    if (*part) all.push_back(part->tree);
  }
  return all;
}

void Described::supply(Group& group, std::size_t rows) {
  rows_ = rows;
  try {
    supplier_.update(trees(), sources_, group);
  } catch (const Refusal& refusal) {
    for (Part* part : parts()) {
      if (*part) part->obstacle = refusal.reason;
    }
    return;
  }
  is_supplied_ = true;
  if (preconditioner && is_sum_of_scalings(preconditioner.tree)) {
    group.on_leader([&] { fold_preconditioner(); });
    group.agree();
  } else {
    folded_ = {};
  }
  for (Part* part : parts()) {
    if (!*part || diagonal(*part) || (part == &preconditioner && is_sum_of_scalings(part->tree))) continue;
    try {
      group.on_leader([&] {
        const Uses all = uses();
        Operation operation("KSPSolve", all.data(), all.size(), Side::device);
        BuiltIn built_in;
        const OperatorPtr built = bind(*part, {operation, built_in});
        part->waits_for_device = built_in.waits_for_device;
        part->flops = built->flops;
        part->takes_any_step = built->matrix() != nullptr;
        operation.finish(0);
      });
      is_build_long_ ? group.agree_asleep() : group.agree();
    } catch (const Refusal& refusal) {
      part->obstacle = refusal.reason;
    }
  }
}

void Described::fold_preconditioner() {
  const Hash now = mix(preconditioner.tree.method(), supplier_.stamp(), rows_);
  if (folded_ && folded_for_ == now) return;
  if (!folded_ || static_cast<std::size_t>(folded_->map->n) != rows_) folded_ = create_joined_vec(rows_);
  const OwnedVec ones = create_joined_vec(rows_);
  call(VecSet(ones, 1));
  apply("PCSetUp", preconditioner, ones, folded_);
  folded_for_ = now;
}

std::optional<Vec> Described::diagonal(const Part& part) const {
  if (&part == &preconditioner && part && is_supplied_ && folded_) return folded_.get();
  if (part && part.tree.as<node::Identity>()) return nullptr;
  const auto* const scaling = part ? part.tree.as<node::Diagonal>() : nullptr;
  if (scaling && is_supplied_) return supplier_.vec_of(scaling->factors);
  if (!scaling || scaling->factors.pieces.size() > 1) return std::nullopt;
  return std::get<Vec>(sources_[scaling->factors.pieces.front()]);
}

Mat Described::own_matrix(const Part& part) const {
  const auto* const product = part ? part.tree.as<node::Product>() : nullptr;
  return product ? supplier_.own_matrix(product->matrix) : nullptr;
}

void Described::apply(const char* name, const Part& part, Vec x, Vec y, bool y_is_guess) {
  try {
    apply_once(name, binder(part), x, y, uses(), y_is_guess);
  } catch (const Refusal& refusal) {
    late_refusal_ = refusal;
    fail(Failure::gpu, refusal.reason);
  }
}

void Described::raise_refusal() {
  if (const std::optional<Refusal> refusal = std::exchange(late_refusal_, std::nullopt)) throw Refusal{refusal->reason};
}

OperatorPtr Described::bind(const Part& part, const Binding& binding) {
  Supplier::Bound supply(supplier_, binding);
  Builder builder{engine(), supply, cache_, binding.built_in, binding.columns};
  builder.places = static_cast<std::uint64_t>(&part == &matrix ? 1 : 0) << 32U;
  return builder.build(part.tree, rows_);
}

}  // namespace cudamanaged
