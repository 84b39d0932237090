#include "simulator/streams.hpp"

#include <algorithm>

namespace simulator {

void Clock::include(Ticket ticket) {
  numbers_.resize(std::max(numbers_.size(), ticket.stream + 1));
  numbers_[ticket.stream] = std::max(numbers_[ticket.stream], ticket.number);
}

void Clock::include(const Clock& other) {
  for (std::size_t stream = 0; stream < other.numbers_.size(); ++stream) include({stream, other.at(stream)});
}

std::size_t Streams::create(bool blocking) {
  streams_.push_back({blocking});
  return streams_.size() - 1;
}

Clock Streams::tail(std::size_t stream) const {
  Clock tail = known_;
  for (std::size_t other = 0; other < streams_.size(); ++other) {
    const bool implicit = (stream == 0 || other == 0) && streams_[stream].blocking && streams_[other].blocking;
    if (other == stream || implicit) tail.include(streams_[other].tail);
  }
  return tail;
}

Clock Streams::everything() const {
  Clock all;
  for (const Stream& stream : streams_) all.include(stream.tail);
  return all;
}

bool Streams::idle() const {
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    if (known_.at(stream) < streams_[stream].tail.at(stream)) return false;
  }
  return true;
}

Ticket Streams::queue(std::size_t stream, std::function<void()> work) {
  Stream& queue = streams_[stream];
  queue.tail = tail(stream);
  queue.waiting.push_back({queue.tail, std::move(work)});
  const Ticket ticket{stream, queue.tail.at(stream) + 1};
  queue.tail.include(ticket);
  return ticket;
}

bool Streams::step(std::size_t stream) {
  if (streams_[stream].waiting.empty()) return false;
  const Work work = std::move(streams_[stream].waiting.front());
  run_up_to(work.after);
  streams_[stream].waiting.pop_front();
  ++streams_[stream].run;
  work.body();
  return true;
}

void Streams::run_up_to(const Clock& event) {
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    while (streams_[stream].run < event.at(stream)) step(stream);
  }
}

void Streams::synchronize(const Clock& event) {
  run_up_to(event);
  known_.include(event);
}

}  // namespace simulator
