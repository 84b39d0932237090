#include "mat/storage/recent_patterns.hpp"

#include <algorithm>

#include "exec/context.hpp"
#include "memory/checksum.hpp"

namespace cudamanaged {

RecentPatterns& RecentPatterns::of_context() {
  std::shared_ptr<RecentPatterns>& patterns = context().recent_patterns;
  if (!patterns) patterns = std::make_shared<RecentPatterns>();
  return *patterns;
}

std::shared_ptr<Pattern> RecentPatterns::find(const HostRows& rows) {
  constexpr Index least_entries = 10'000;
  const Csr& csr = rows.blocks;
  Entry entry{{csr.rows, csr.columns, csr.entries(), rows.block}};
  const auto has_sizes = [&](const Entry& other) { return other.sizes == entry.sizes; };
  auto made = std::make_shared<Pattern>(rows.block);
  if (csr.entries() < least_entries) return made;
  if (std::any_of(entries_.begin(), entries_.end(), has_sizes)) {
    ++context().device->counters.remade_patterns;
    entry.hashes = {checksum_of(csr.row_start, csr.rows), checksum_of(csr.column, csr.entries())};
    const auto found = std::find_if(entries_.begin(), entries_.end(), [&](const Entry& other) {
      return other.pattern && has_sizes(other) && other.hashes == entry.hashes;
    });
    if (found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->pattern;
    }
    made->note_recurrence();
    entry.pattern = made;
  }
  entries_.push_front(std::move(entry));
  drop_oldest();
  return made;
}

// The patterns that no matrix has may add up to a few times the largest, which leaves room for a multigrid's levels.
void RecentPatterns::drop_oldest() {
  constexpr std::size_t most = 64;
  constexpr std::int64_t times_largest = 3;
  if (entries_.size() > most) entries_.pop_back();
  std::int64_t room = 0;
  for (const Entry& entry : entries_) room = std::max(room, entry.pattern ? times_largest * entry.sizes.entries : 0);
  for (Entry& entry : entries_) {
    if (entry.pattern.use_count() == 1) room -= entry.sizes.entries;
    if (entry.pattern.use_count() == 1 && room < 0) entry.pattern.reset();
  }
}

}  // namespace cudamanaged
