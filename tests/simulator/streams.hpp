// The order of device work: what has run, what must precede what, and what the host has been told.
#pragma once

#include <deque>
#include <functional>

#include "simulator/memory.hpp"

namespace simulator {

/// For each stream, how much of its work is known to come first.
class Clock {
 public:
  bool covers(Ticket ticket) const { return ticket.number <= at(ticket.stream); }
  std::uint64_t at(std::size_t stream) const { return stream < numbers_.size() ? numbers_[stream] : 0; }
  void include(Ticket ticket);
  void include(const Clock& other);

 private:
  std::vector<std::uint64_t> numbers_;
};

/// Stream 0 is the legacy default stream, which waits for the blocking streams, and they for it.
class Streams {
 public:
  Streams() { create(true); }

  std::size_t create(bool blocking);
  std::size_t count() const { return streams_.size(); }
  /// What work queued on the stream now would follow.
  Clock tail(std::size_t stream) const;
  Clock everything() const;
  const Clock& known_to_host() const { return known_; }
  bool idle() const;

  Ticket queue(std::size_t stream, std::function<void()> work);
  void make_wait(std::size_t stream, const Clock& event) { streams_[stream].tail.include(event); }
  /// Runs the stream's oldest work, after all it depends on. False if there is none. The host learns nothing.
  bool step(std::size_t stream);
  /// The latest work that has run on the stream.
  Ticket last_run(std::size_t stream) const { return {stream, streams_[stream].run}; }
  /// Runs no more than the event needs.
  void synchronize(const Clock& event);

 private:
  struct Work {
    Clock after;
    std::function<void()> body;
  };
  struct Stream {
    bool blocking;
    Clock tail = {};
    std::deque<Work> waiting = {};
    std::uint64_t run = 0;
  };

  void run_up_to(const Clock& event);

  std::vector<Stream> streams_;
  Clock known_;
};

}  // namespace simulator
