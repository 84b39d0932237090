// Steps: work on each row of some vectors, with a few sums over the rows, steered by a solver's scalars.
//
// The scalars are a State, of which kernels read only `coefficients`. A step has
//   width, count()                          room for sums, and how many it makes
//   skips(coefficients)                     whether to do nothing
//   load(i, coefficients)                   what it needs of row i
//   store(i, loaded, coefficients, sums)    after a product, with that row of the product as second argument
//   conclusion()                            if it makes sums
//
// A conclusion is called as (state, sums), and changes the State. It knows no array, so it can run wherever the sums
// have gone: in the kernel's last block, in a Conclude kernel of its own, or on the host after an all-reduce.
#pragma once

#include "kernels/core/columns.hpp"
#include "kernels/core/for_each.hpp"
#include "kernels/core/signal.hpp"

namespace cudamanaged {

struct Stateless {
  struct Coefficients {
    static constexpr bool stopped = false;
  };
  Coefficients coefficients;
};

struct NoConclusion {
  template <class State>
  CUDAMANAGED_INLINE void operator()(State&, const Scalar*) const {}
};

template <class SolverState, int Width>
struct StepOf {
  using State = SolverState;
  using Coefficients = typename State::Coefficients;
  using Sums = Tuple<Scalar, Width>;
  static constexpr int width = Width;
  /// Start with the last rows, which the kernel before has left in L2.
  static constexpr bool backward = false;

  CUDAMANAGED_INLINE static int count() { return Width; }
  /// The default conclusion does nothing, which suits a step whose sums always go to `totals`.
  CUDAMANAGED_INLINE static NoConclusion conclusion() { return {}; }
  CUDAMANAGED_INLINE static bool skips(const Coefficients& c) { return c.stopped; }
};

template <class Step>
struct Steered {
  Step step;
  typename Step::Coefficients given = {};  ///< Used when there is no state on the device.
  typename Step::State* state = nullptr;   ///< On the device, where the kernel concludes the step itself.
  Signal signal = {};  ///< Without a state, carries the sums. Without sums, says that the grid has done its reading.
  Scalar* partial_sums = nullptr;
  Scalar* totals = nullptr;  ///< If given, the sums are left here in device memory, and nothing is concluded.

  Columns columns = {};
  const Scalar* common = nullptr;  ///< An array of the step's that has one column for all.

  std::vector<Operand> operands() const {
    std::vector<Operand> all = step.operands();
    for (Operand& operand : all) {
      if (operand.bytes > 0 && operand.start != common)
        operand.bytes += columns.y_stride * (columns.count - 1) * sizeof(Scalar);
    }
    all.insert(all.end(), {writing(state, columns.count), scratch(partial_sums, Mailbox::max_blocks * Step::width),
                           writing(totals, step.count())});
    signal.add_operands(all);
    return all;
  }

  /// `rows` is given the coefficients and the sums, and visits every row of the column.
  template <class Rows>
  void run_serial(const Rows& rows, int column = 0) const {
    const typename Step::Coefficients coefficients = state ? state[column].coefficients : given;
    if (step.skips(coefficients)) return;
    typename Step::Sums sums{};
    rows(coefficients, sums);
    if constexpr (Step::width == 0) {
      if (signal.words) signal.send(0);
    } else if (totals) {
      for (int k = 0; k < step.count(); ++k) totals[k] = sums.at[k];
    } else if (state) {
      step.conclusion()(state[column], sums.at);
    } else {
      for (int k = 0; k < step.count(); ++k) signal.send(sums.at[k], k);
    }
  }
};

/// A ForEach body that concludes each of several States from its `width` totals, unless the gate is shut.
template <class State, class Conclusion>
struct Conclude : NoLoad {
  std::size_t size;
  Conclusion conclusion;
  State* states;
  const Scalar* totals;
  std::size_t width;
  const Gate* gate;  ///< May be null.

  CUDAMANAGED_INLINE void store(std::size_t i, int) const {
    if (!gate || !gate->coefficients.stopped) conclusion(states[i], totals + i * width);
  }
  std::vector<Operand> operands() const {
    return {writing(states, size), reading(totals, size * width), reading(gate, 1)};
  }
};

/// A step over vectors alone, which has a `size`.
template <class Step>
struct Pass : Steered<Step> {};

template <class Step>
void visit_rows(const Step& step, const typename Step::Coefficients& coefficients, typename Step::Sums& sums,
                std::size_t origin = 0) {
  for (std::size_t i = origin; i < origin + step.size; ++i)
    step.store(i, step.load(i, coefficients), coefficients, sums);
}

template <class Step>
void run_serial(const Pass<Step>& kernel) {
  for (int column = 0; column < kernel.columns.count; ++column) {
    const std::size_t origin = kernel.columns.y_stride * column;
    kernel.run_serial(
        [&](const auto& coefficients, auto& sums) { visit_rows(kernel.step, coefficients, sums, origin); }, column);
  }
}

template <class Step>
int run_on_gpu(const Pass<Step>& kernel, const Gpu& gpu);

/// The step that follows a product, as a pass of its own over a product that is already in its output `y`.
template <class Step>
struct AfterProduct : Step {
  struct Loaded {
    Scalar product;
    typename Step::Loaded rest;
  };
  CUDAMANAGED_INLINE Loaded load(std::size_t i, const typename Step::Coefficients& c) const {
    return {this->y[i], Step::load(i, c)};
  }
  CUDAMANAGED_INLINE void store(std::size_t i, const Loaded& loaded, const typename Step::Coefficients& c,
                                typename Step::Sums& sums) const {
    Step::store(i, loaded.product, loaded.rest, c, sums);
  }
};

}  // namespace cudamanaged
