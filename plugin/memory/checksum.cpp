#include "memory/checksum.hpp"

#include <array>
#include <cstring>
#include <string_view>

namespace cudamanaged {

// std::hash is one chain of multiplications. Eight chains side by side keep the multiplier busy.
std::uint64_t checksum_of_bytes(const void* start, std::size_t bytes) {
  using Words = std::array<std::uint64_t, 8>;
  Words sums{bytes, 1, 2, 3, 4, 5, 6, 7};
  const auto add = [&](const char* from, std::size_t length) {
    Words words{};
    std::memcpy(words.data(), from, length);
    for (std::size_t k = 0; k < words.size(); ++k) {
      constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
      std::uint64_t sum = (sums[k] ^ words[k]) * odd;
      sum = (sum ^ sum >> 32U) * odd;  // Or the signs of two values could cancel.
      sums[k] = sum ^ sum >> 29U;
    }
  };
  const auto* next = static_cast<const char*>(start);
  for (; bytes >= sizeof(Words); bytes -= sizeof(Words), next += sizeof(Words)) add(next, sizeof(Words));
  if (bytes > 0) add(next, bytes);
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(sums.data()), sizeof(sums)});
}

}  // namespace cudamanaged
