// Dense to CSR in one kernel, for an array that is stored by rows.
#include <algorithm>
#include <cub/block/block_reduce.cuh>

#include "kernels/core/gpu_launch.cuh"
#include "kernels/sparse/compress.hpp"

namespace cudamanaged {
namespace {

using Count = unsigned long long;

constexpr std::uint32_t width = Compress::word_columns;
constexpr int warps = block_threads / warp_threads;
/// The values that a warp has room for, of those in its 32 words.
constexpr int kept_at_most = sizeof(Scalar) <= sizeof(double) ? 256 : 128;
constexpr int resident_blocks = 4;

/// A block takes one tile of words after another, and posts how many entries each has. It learns where a tile's entries
/// go by adding up the posts since its own last tile.
class Ledger {
 public:
  __device__ explicit Ledger(const Compress& job) : posts_(reinterpret_cast<std::uint32_t*>(job.workspace) + 1) {}
  static std::size_t bytes_for(std::size_t tiles) { return (tiles + 1) * sizeof(std::uint32_t); }

  /// Tiles go by tickets, so that no block waits for one that has not started.
  __device__ std::uint32_t draw_tile() const { return atomicAdd(posts_ - 1, 1); }
  __device__ void post(std::uint32_t tile, std::uint32_t count) const { fresh(tile) = count + 1; }

  /// The whole block calls it, for tiles in rising order.
  __device__ Count entries_before(std::uint32_t tile) {
    using Reduce = cub::BlockReduce<Count, block_threads>;
    __shared__ Reduce::TempStorage scratch;
    __shared__ Count since_last;
    constexpr int together = 3;
    Count sum = 0;
    for (std::uint32_t first = counted_ + threadIdx.x; first < tile; first += together * block_threads) {
      std::uint32_t seen[together];
#pragma unroll
      for (int k = 0; k < together; ++k)
        seen[k] = first + k * block_threads < tile ? fresh(first + k * block_threads) : 1;
#pragma unroll
      for (int k = 0; k < together; ++k) {
        while (seen[k] == 0) seen[k] = fresh(first + k * block_threads);
        sum += seen[k] - 1;
      }
    }
    sum = Reduce(scratch).Sum(sum);
    if (threadIdx.x == 0) since_last = sum;
    __syncthreads();
    counted_ = tile;
    return entries_ += since_last;
  }

 private:
  __device__ volatile std::uint32_t& fresh(std::uint32_t tile) const { return posts_[tile]; }

  std::uint32_t* posts_;  ///< One more than each tile's count, or zero until that is known.
  std::uint32_t counted_ = 0;
  Count entries_ = 0;
};

/// A warp's 32 words, one after another.
class WordCursor {
 public:
  __device__ WordCursor(const Compress& job, std::uint32_t first)
      : job_(job),
        row_(first / job.words_per_row()),
        column_(first % job.words_per_row() * width + threadIdx.x % warp_threads) {}

  __device__ std::uint32_t column() const { return column_; }
  __device__ Scalar load() const {
    return row_ < job_.rows && column_ < job_.columns ? job_.dense[row_ * job_.row_stride + column_] : Scalar(0);
  }
  __device__ void advance() {
    column_ += width;
    if (column_ >= job_.words_per_row() * width) column_ %= width, ++row_;
  }

 private:
  const Compress& job_;
  std::uint32_t row_, column_;
};

struct Kept {
  cub::Uninitialized<Scalar[kept_at_most]> values;
  std::uint16_t places[kept_at_most];  ///< Among the warp's entries.
};

__device__ int marks_below(std::uint32_t marks) { return __popc(marks & ((1U << threadIdx.x % warp_threads) - 1)); }

/// Keeps what there is room for, and returns how many entries there are. Lane k gets the count before word k.
__device__ int read_words(const Compress& job, std::uint32_t first, Kept& kept, int& before_word) {
  constexpr int batch = sizeof(Scalar) <= sizeof(double) ? 16 : 8;
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  WordCursor cursor(job, first);
  int count = 0;
  for (int word = 0; word < warp_threads; word += batch) {
    Scalar loaded[batch];
#pragma unroll
    for (int k = 0; k < batch; ++k, cursor.advance()) loaded[k] = cursor.load();
#pragma unroll
    for (int k = 0; k < batch; ++k) {
      const bool keeps = job.keeps(loaded[k]);
      const std::uint32_t marks = __ballot_sync(whole_warp, keeps);
      const int slot = count + marks_below(marks);
      if (keeps && slot < kept_at_most) {
        kept.values.Alias()[slot] = loaded[k];
        kept.places[slot] = static_cast<std::uint16_t>((word + k) * warp_threads + lane);
      }
      if (lane == word + k) before_word = count;
      count += __popc(marks);
    }
  }
  return count;
}

__device__ void store_entry(const Compress& job, Count at, std::uint32_t column, Scalar value) {
  if (at >= static_cast<Count>(job.capacity)) return;
  job.column[at] = static_cast<Index>(column);
  job.values[at] = value;
}

/// For a warp that had too many entries to keep.
__device__ void copy_words(const Compress& job, std::uint32_t first, Count at) {
  WordCursor cursor(job, first);
#pragma unroll 4
  for (int word = 0; word < warp_threads; ++word, cursor.advance()) {
    const Scalar value = cursor.load();
    const std::uint32_t marks = __ballot_sync(whole_warp, job.keeps(value));
    if (job.keeps(value)) store_entry(job, at + marks_below(marks), cursor.column(), value);
    at += __popc(marks);
  }
}

/// What a thread knows of a tile that has been read.
struct Reading {
  std::uint32_t tile;
  int before_warp, in_warp, before_word;
};

__device__ void write_entries(const Compress& job, const Reading& reading, Kept& kept, Count before_tile) {
  const int lane = static_cast<int>(threadIdx.x % warp_threads);
  const std::uint32_t word = reading.tile * block_threads + threadIdx.x;
  const Count first = before_tile + reading.before_warp;
  const std::uint32_t first_column = word % job.words_per_row() * width;
  if (word <= job.words() && first_column == 0) {
    job.row_start[word / job.words_per_row()] =
        static_cast<Index>(min(first + reading.before_word, static_cast<Count>(Compress::most_entries)));
  }
  if (reading.in_warp > kept_at_most) return copy_words(job, word - lane, first);
  for (int done = 0; done < reading.in_warp; done += warp_threads) {
    const int slot = min(done + lane, reading.in_warp - 1);
    const int place = kept.places[slot];
    const std::uint32_t column = __shfl_sync(whole_warp, first_column, place / warp_threads) + place % warp_threads;
    if (done + lane < reading.in_warp) store_entry(job, first + slot, column, kept.values.Alias()[slot]);
  }
  __syncwarp();
}

/// The word after the last ends the last row.
CUDAMANAGED_INLINE std::uint32_t tiles_of(const Compress& job) {
  return static_cast<std::uint32_t>(job.words() / block_threads + 1);
}

/// A tile's entries are written only after the next tile has been read. By then the earlier tiles have been posted, so
/// the reading hardly pauses.
__global__ void __launch_bounds__(block_threads, resident_blocks) compress_rows(const Compress job) {
  __shared__ Kept kept[2][warps];
  __shared__ int counts[2][warps];
  __shared__ std::uint32_t tickets[2];
  const std::uint32_t warp = threadIdx.x / warp_threads;
  const std::uint32_t tiles = tiles_of(job);
  Ledger ledger(job);
  if (threadIdx.x == 0) tickets[0] = ledger.draw_tile();
  __syncthreads();
  Reading earlier{tiles, 0, 0, 0};
  for (int turn = 0; earlier.tile < tiles || tickets[turn] < tiles; turn ^= 1) {
    Reading now{tickets[turn], 0, 0, 0};
    const std::uint32_t next = threadIdx.x == 0 ? ledger.draw_tile() : 0;
    if (now.tile < tiles)
      now.in_warp = read_words(job, now.tile * block_threads + warp * warp_threads, kept[turn][warp], now.before_word);
    if (threadIdx.x % warp_threads == 0) counts[turn][warp] = now.in_warp;
    if (threadIdx.x == 0) tickets[turn ^ 1] = next;
    __syncthreads();
    for (std::uint32_t k = 0; k < warp; ++k) now.before_warp += counts[turn][k];
    if (threadIdx.x == block_threads - 1 && now.tile < tiles) ledger.post(now.tile, now.before_warp + now.in_warp);
    if (earlier.tile < tiles) write_entries(job, earlier, kept[turn ^ 1][warp], ledger.entries_before(earlier.tile));
    earlier = now;
  }
}

}  // namespace

int compress_by_rows(const Compress& job, const Gpu& gpu) {
  const unsigned blocks = std::min<unsigned>(tiles_of(job), gpu.multiprocessors * resident_blocks);
  const int status = cudaMemsetAsync(job.workspace, 0, Ledger::bytes_for(tiles_of(job)), gpu.stream);
  return status != cudaSuccess ? status : start_grid(compress_rows, job, gpu, blocks);
}

}  // namespace cudamanaged
