#pragma once

#include "kernels/core/signal.hpp"
#include "kernels/dense/panel.hpp"

namespace cudamanaged {

/// One pass of Gram-Schmidt over a tall panel: optionally y = beta y + the columns times the weights, and then the
/// products of the columns' conjugates with that y, and last of y's with itself. The panel is read once.
struct ProjectOnColumns {
  static constexpr int most_columns = 64;
  /// For the partial sums, in the Mailbox.
  static constexpr std::size_t room = Mailbox::max_blocks * Mailbox::max_partial_bytes / sizeof(Scalar);
  static_assert((most_columns + 1) * sizeof(Scalar) <= Signal::max_bytes);

  Panel columns;  ///< With at least one row.
  Scalar* y;
  bool combines = false;
  Scalar beta = 1;
  Tuple<Scalar, most_columns> weights = {};
  Signal signal = {};
  Scalar* partial_sums = nullptr;

  std::vector<Operand> operands() const {
    std::vector<Operand> all{reading(columns.at, columns.extent()),
                             combines ? writing(y, columns.rows) : reading(y, columns.rows),
                             scratch(partial_sums, room)};
    signal.add_operands(all);
    return all;
  }
};

/// Returns the sums.
inline std::vector<Scalar> project_serial(const ProjectOnColumns& kernel) {
  const Panel& columns = kernel.columns;
  std::vector<Scalar> sums(columns.columns + 1, Scalar(0));
  for (std::size_t i = 0; i < columns.rows; ++i) {
    if (kernel.combines) {
      Scalar value = is_zero(kernel.beta) ? Scalar(0) : kernel.beta * kernel.y[i];
      for (std::size_t j = 0; j < columns.columns; ++j)
        value += kernel.weights.at[j] * columns.at[j * columns.stride + i];
      kernel.y[i] = value;
    }
    for (std::size_t j = 0; j < columns.columns; ++j)
      sums[j] += conjugate(columns.at[j * columns.stride + i]) * kernel.y[i];
    sums.back() += magnitude_squared(kernel.y[i]);
  }
  return sums;
}

inline void run_serial(const ProjectOnColumns& kernel) {
  int slot = 0;
  for (const Scalar sum : project_serial(kernel)) kernel.signal.send(sum, slot++);
}

int run_on_gpu(const ProjectOnColumns& kernel, const Gpu& gpu);

}  // namespace cudamanaged
