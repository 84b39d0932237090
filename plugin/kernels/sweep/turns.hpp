// An elimination can take seconds, and a GPU that drives a display ends any kernel after two. So its kernel stops when
// its turn is over, and is launched again until all rows are done.
#pragma once

#include <limits>
#include "kernels/core/signal.hpp"
#include "kernels/sweep/ordering_steps.hpp"

namespace cudamanaged {

/// How far an elimination has come, in the device's memory.
struct EliminationProgress {
  static constexpr std::uint32_t whole_row = ~0U;

  /// What one launch's blocks share. All start as zero.
  struct Turn {
    std::uint32_t tickets;
    std::uint32_t start;    ///< When the first unfinished row was taken up. Never zero after that.
    std::uint32_t is_over;  ///< Nonzero if the launch leaves rows unfinished.
  };

  Turn* turn;
  std::uint32_t* of_row;  ///< The earlier rows that have been taken off it, or `whole_row`.
  std::int32_t microseconds;

  std::vector<Operand> operands(std::size_t rows) const { return {scratch(turn, 1), scratch(of_row, rows)}; }
};

/// Launches the kernel that `make` returns for an EliminationProgress until it has finished. A serial twin needs one
/// turn.
template <class Make>
void eliminate_in_turns(Device& device, Mailbox& mailbox, std::size_t rows, const Make& make) {
  using Turn = EliminationProgress::Turn;
  constexpr std::size_t turn_words = sizeof(Turn) / sizeof(std::uint32_t);
  const Arena::Scope room(device.arena);
  auto* const words = room.take<std::uint32_t>(turn_words + rows);
  const EliminationProgress progress{reinterpret_cast<Turn*>(words), words + turn_words,
                                     device.settings.verify ? std::numeric_limits<std::int32_t>::max() : 200'000};
  std::size_t to_clear = turn_words + rows;
  for (std::uint32_t is_over = 1; is_over != 0; to_clear = turn_words) {
    launch_for_each(device.queue, SetWords::over(words, to_clear, 0));
    launch(device.queue, make(progress));
    launch_for_each(device.queue, SendWords{1, &progress.turn->is_over, mailbox.next_signal()});
    mailbox.receive(&is_over);
  }
}

}  // namespace cudamanaged
