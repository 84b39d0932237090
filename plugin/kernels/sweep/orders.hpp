// Orders of rows, found on the device. An order lists the old row for each new place.
#pragma once

#include "kernels/sweep/chain.hpp"

namespace cudamanaged {

using Order = Array<std::int32_t>;

/// The levels of a triangle, which has at least one row.
struct Levels {
  Levels(const DevicePtr& device, const Triangle& triangle);

  Array<ChainWord> depths;
  Order order;  ///< Level after level.
  std::size_t count = 0;
  std::size_t reach = 0;    ///< How far a typical row's farthest entry is from the diagonal.
  bool is_of_grid = false;  ///< The rows are of a few kinds, and those of a kind reach equally far from the diagonal.
};

/// An order whose runs of `tile_rows` each depend only on earlier runs, and are sorted by level within.
///
/// A run is cut from a slab of `slab_tiles` runs of the rows' own order. In a 3-D grid a slab is some planes, and a run
/// is a bundle of lines, so that a chain of entries passes through few runs.
Order order_in_tiles(const DevicePtr& device, Half half, const Levels& levels, std::int32_t tile_rows,
                     std::int32_t slab_tiles);

/// Colour after colour, where no two nodes of a colour share an entry. The pattern is square, with at least one row.
Order order_by_colour(const DevicePtr& device, const DeviceRows& pattern, const InNode* nodes = nullptr);

/// The order in which a plain loop takes the rows.
Order plain_order(const DevicePtr& device, Half half, std::size_t rows);
/// Empty for an empty order, which stands for the identity.
Order inverse_of(const DevicePtr& device, const Order& order);
/// Entry i is outer[inner[i]].
Order compose(const DevicePtr& device, const Order& outer, const Order& inner);

}  // namespace cudamanaged
