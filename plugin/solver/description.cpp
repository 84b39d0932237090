#include "solver/description.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace cudamanaged {
namespace {

template <class T, class = void>
constexpr bool has_fields = false;
template <class T>
constexpr bool has_fields<T, std::void_t<decltype(std::declval<T&>().fields())>> = true;

template <class T>
constexpr bool is_list = false;
template <class T>
constexpr bool is_list<std::vector<T>> = true;

template <class T>
constexpr bool is_data = std::is_base_of_v<node::Data, T>;

/// Calls `visit` with each field that has no parts of its own, and with the length of each list. A Node is such a
/// field.
template <class T, class Visit>
void for_each_field(const T& value, const Visit& visit) {
  if constexpr (has_fields<T>) {
    std::apply([&](const auto&... fields) { (for_each_field(fields, visit), ...); }, const_cast<T&>(value).fields());
  } else if constexpr (is_list<T>) {
    visit(value.size());
    for (const auto& each : value) for_each_field(each, visit);
  } else {
    visit(value);
  }
}

template <class Visit>
void for_each_field_of(const node::Any& any, const Visit& visit) {
  std::visit([&](const auto& kind) { for_each_field(kind, visit); }, any);
}

template <class T>
Hash mix_bytes(Hash so_far, const T& value) {
  std::array<std::uint64_t, 2> words{};
  static_assert(sizeof(value) <= sizeof(words));
  std::memcpy(words.data(), &value, sizeof(value));
  return mix(so_far, words[0], words[1]);
}

Node join_two(const Node& first, const Node& second);

// NOLINTBEGIN(misc-no-recursion): as deep as the tree
template <class T>
void append(T& to, const T& more) {
  if constexpr (has_fields<T>) {
    std::apply(
        [&](auto&... fields) {
          std::apply([&](const auto&... others) { (append(fields, others), ...); }, const_cast<T&>(more).fields());
        },
        to.fields());
  } else if constexpr (is_list<T>) {
    for (std::size_t k = 0; k < to.size(); ++k) append(to[k], more[k]);
  } else if constexpr (is_data<T>) {
    to.pieces.insert(to.pieces.end(), more.pieces.begin(), more.pieces.end());
  } else if constexpr (std::is_same_v<T, Node>) {
    if (to) to = join_two(to, more);
  }
}

Node join_two(const Node& first, const Node& second) {
  return std::visit(
      [&](auto kind) {
        append(kind, *second.as<decltype(kind)>());
        return Node(std::move(kind));
      },
      first.held().kind);
}
// NOLINTEND(misc-no-recursion)

}  // namespace

// The finaliser of SplitMix64.
Hash mix(Hash so_far, std::uint64_t more) {
  Hash bits = (so_far + 0x9e3779b97f4a7c15U) * 0xd1342543de82ef95U + more;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

Hash Node::shape() const { return held_ ? held_->shape : 0; }
Hash Node::method() const { return held_ ? held_->method : 0; }
const std::string* Node::obstacle() const { return held_ ? held_->obstacle : nullptr; }
bool Node::may_fail() const { return held_ && held_->may_fail; }
bool Node::is_separable() const { return !held_ || held_->is_separable; }

std::shared_ptr<const Node::Held> Node::seal(Held held) {
  const auto made = std::make_shared<Held>(std::move(held));
  const node::Any& kind = made->kind;
  if (const auto* const host = std::get_if<node::Host>(&kind)) made->obstacle = &host->reason;
  made->is_separable = !std::holds_alternative<node::NullSpace>(kind) && !std::holds_alternative<node::Krylov>(kind) &&
                       !std::holds_alternative<node::Prepared>(kind);
  made->may_fail = std::holds_alternative<node::Krylov>(kind);
  Hash shape = mix(0, kind.index());
  Hash renewed = 0;
  for_each_field_of(kind, [&](const auto& field) {
    using T = std::decay_t<decltype(field)>;
    if constexpr (std::is_same_v<T, Node>) {
      shape = mix(shape, field.shape());
      renewed = mix(renewed, field.method());
      made->may_fail = made->may_fail || field.may_fail();
      if (!made->obstacle) made->obstacle = field.obstacle();
      made->is_separable = made->is_separable && field.is_separable();
    } else if constexpr (is_data<T>) {
      shape = mix(shape, field ? 1 : 0);
    } else if constexpr (std::is_same_v<T, node::Steps>) {
      shape = mix(shape, field.all.size());
      for (const PolynomialStep& step : field.all) {
        shape = mix(shape, step.omega == 1 ? 1 : 0);
        renewed = mix_bytes(renewed, step);
      }
    } else if constexpr (std::is_same_v<T, node::Lag>) {
      renewed = mix_bytes(renewed, field);
    } else {
      shape = mix_bytes(shape, field);
    }
  });
  made->shape = shape;
  made->method = mix(shape, renewed);
  return made;
}

Node join(const std::vector<Node>& blocks) {
  const auto fits = [&](const Node& block) {
    return block.is_separable() && block.method() == blocks.front().method();
  };
  if (blocks.empty() || !std::all_of(blocks.begin(), blocks.end(), fits)) return {};
  std::vector<Node> joined = blocks;
  for (std::size_t apart = 1; apart < joined.size(); apart *= 2) {  // In pairs, so that no piece is copied often.
    for (std::size_t k = 0; k + apart < joined.size(); k += 2 * apart)
      joined[k] = join_two(joined[k], joined[k + apart]);
  }
  return joined.front();
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the tree
void for_each_data(const Node& tree, const std::function<void(const node::Data&)>& visit) {
  if (!tree) return;
  for_each_field_of(tree.held().kind, [&](const auto& field) {  // NOLINT(misc-no-recursion)
    using T = std::decay_t<decltype(field)>;
    if constexpr (std::is_same_v<T, Node>) {
      for_each_data(field, visit);
    } else if constexpr (is_data<T>) {
      if (field) visit(field);
    }
  });
}

}  // namespace cudamanaged
