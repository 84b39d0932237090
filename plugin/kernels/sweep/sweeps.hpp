#pragma once

#include <array>

#include "kernels/sweep/layout_steps.hpp"
#include "kernels/sweep/orders.hpp"

namespace cudamanaged {

/// Solves with the two triangles of a pattern. Everything is set up on the device, and only counts come to the host.
class Sweeps {
 public:
  /// How a Vec's entries are numbered.
  enum class Numbering { users, patterns };

  /// The pattern must outlive this. Row i of the lower and the upper triangle is entry `lower_places[i]` and
  /// `upper_places[i]` of the user's Vecs, where an empty order is the identity. `by_level`, if given, gets the lower
  /// triangle's rows in the order of their levels.
  Sweeps(DevicePtr device, const SquareRows& pattern, const Order& lower_places, const Order& upper_places,
         Order* by_level = nullptr);

  /// Lets solve_both() multiply by dense inverses, if the triangles are small, rather full, and have many levels. That
  /// is not backward stable, so it suits a smoother and no direct solve. Comes before the first fill().
  void allow_inverses();
  /// Takes new values. A triangle keeps its kind of scaling from the first call on.
  void fill(Half half, const EntryValues& values, const RowScaling& scaling);

  // These only launch, and x may be b. A triangle that is scaled by its diagonal scales its right-hand side too.
  void solve(Half half, Gate* gate, const Scalar* b, Scalar* x, bool adds = false, Numbering b_by = Numbering::users,
             Numbering x_by = Numbering::users) const;
  /// The lower triangle, and then the upper. Given a weight, the second multiplies its right-hand side by that alone.
  /// Several columns are swept by the same launches, and need make_room() first.
  void solve_both(const Columns& columns, std::optional<Real> weight = std::nullopt, bool adds = false) const;
  /// Returns the address of the room, which changes when it grows.
  const void* make_room(int columns);

  /// The levels of the triangle that has more.
  std::size_t levels() const { return levels_; }
  /// Whether waiting from level to level takes far longer than moving the data.
  bool has_narrow_levels() const;

 private:
  struct Layout {
    OverEntries over_entries{};
    Order order, places;  ///< The pattern's row and the user's entry for each position. No places if they are the same.
    Array<std::int32_t> start, source;
    Array<Scalar> values, factors, inverse;
    Array<std::uint8_t> widths;

    const std::int32_t* index(Numbering by) const {
      return by == Numbering::users && places.size() > 0 ? places.data() : order.data();
    }
  };

  struct Room {
    Array<Scalar> middle, published;
    Array<std::uint32_t> tickets;
  };

  const Layout& layout(Half half) const { return layouts_[half == Half::lower ? 0 : 1]; }
  /// Returns each row's position.
  Order lay_out(Layout& made, const Triangle& triangle, Order* by_level);
  Room room_for(int columns) const;
  RunSweep sweep_of(const Layout& laid_out, const Columns& columns, const SweepEnds& ends, bool scales) const;

  DevicePtr device_;
  std::array<Layout, 2> layouts_;
  Order lower_position_;  ///< For each position of the upper triangle.
  std::size_t size_;
  std::array<Room, 2> rooms_;  ///< For one column, which graphs count on, and for several.
  std::size_t levels_ = 0;
};

}  // namespace cudamanaged
