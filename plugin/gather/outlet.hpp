#pragma once

#include <algorithm>
#include <functional>
#include <utility>

namespace cudamanaged {

/// Takes an array entry by entry, into room that is given to it a piece at a time.
template <class T>
class Outlet {
 public:
  /// `next_room` is called when the room so far is full. It returns the start and the length of the next.
  explicit Outlet(std::function<std::pair<T*, std::size_t>()> next_room) : next_room_(std::move(next_room)) {}

  void put(T value) {
    if (next_ == end_) move_on();
    *next_++ = value;
  }

  void put(const T* values, std::size_t count) {
    while (count > 0) {
      if (next_ == end_) move_on();
      const std::size_t now = std::min<std::size_t>(count, end_ - next_);
      next_ = std::copy_n(values, now, next_);
      values += now;
      count -= now;
    }
  }

 private:
  void move_on() {
    const auto [start, length] = next_room_();
    next_ = start;
    end_ = start + length;
  }

  std::function<std::pair<T*, std::size_t>()> next_room_;
  T *next_ = nullptr, *end_ = nullptr;
};

}  // namespace cudamanaged
