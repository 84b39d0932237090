#include "kernels/core/verify.hpp"

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <iomanip>
#include <limits>

#include "kernels/core/scalar.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using Bytes = std::vector<std::byte>;
/// The contents of each of a kernel's outputs.
using Snapshot = std::vector<Bytes>;

Snapshot save(const std::vector<Operand>& outputs) {
  Snapshot saved;
  for (const Operand& output : outputs) {
    const auto* const start = static_cast<const std::byte*>(output.start);
    saved.emplace_back(start, start + output.bytes);
  }
  return saved;
}

void restore(const std::vector<Operand>& outputs, const Snapshot& saved) {
  for (std::size_t k = 0; k < outputs.size(); ++k)
    std::memcpy(const_cast<void*>(outputs[k].start), saved[k].data(), saved[k].size());
}

std::vector<Real> numbers_in(const Bytes& bytes, Contents contents) {
  Bytes payload = bytes;
  if (contents == Contents::signal) {  // The data is in the high half of each word.
    payload.resize(bytes.size() / 2);
    for (std::size_t k = 0; k < payload.size(); ++k) payload[k] = bytes[k / 4 * 8 + 4 + k % 4];
  }
  std::vector<Real> numbers(payload.size() / sizeof(Real));
  std::memcpy(numbers.data(), payload.data(), numbers.size() * sizeof(Real));
  return numbers;
}

/// What rounding can do to these numbers is judged by how far apart they are when rounded up, and down, throughout.
void require_close(const std::vector<Real>& device, const std::vector<Real>& host, const std::vector<Real>& up,
                   const std::vector<Real>& down) {
  constexpr Real margin = 256;
  Real spread = 0;
  for (std::size_t i = 0; i < host.size(); ++i) {
    if (std::isfinite(up[i] - down[i])) spread = std::max(spread, std::abs(up[i] - down[i]));
  }
  for (std::size_t i = 0; i < host.size(); ++i) {
    const Real allowed = margin * (spread + std::numeric_limits<Real>::epsilon() * std::abs(host[i]));
    const bool close = std::isfinite(host[i]) ? std::abs(device[i] - host[i]) <= allowed : !std::isfinite(device[i]);
    require(close, Failure::gpu, "-cudamanaged_verify: number ", i, " of a result is ", std::setprecision(17),
            device[i], " on the GPU, but ", host[i], " on the host");
  }
}

}  // namespace

void launch_and_verify(Device& device, const Kernel& kernel) {
  std::vector<Operand> outputs;
  for (const Operand& operand : kernel.operands()) {
    if (operand.bytes == 0) continue;
    if (device.runtime->classify(operand.start).kind == PointerInfo::Kind::device) {
      ++device.counters.unverified_launches;
      return device.runtime->launch(kernel);
    }
    if (operand.written) outputs.push_back(operand);
  }

  device.queue.drain();
  const Snapshot before = save(outputs);
  device.runtime->launch(kernel);
  device.queue.drain();
  const Snapshot on_device = save(outputs);
  const auto repeat = [&, twin = kernel.serial_twin()](int rounding) {
    restore(outputs, before);
    std::fesetround(rounding);
    twin();
    std::fesetround(FE_TONEAREST);
    return save(outputs);
  };
  const Snapshot on_host = repeat(FE_TONEAREST);
  const Snapshot up = on_host == on_device ? on_host : repeat(FE_UPWARD);
  const Snapshot down = on_host == on_device ? on_host : repeat(FE_DOWNWARD);
  restore(outputs, on_device);

  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const Contents contents = outputs[k].contents;
    if (contents == Contents::scratch || on_host[k] == on_device[k]) continue;
    require(contents != Contents::exact, Failure::gpu, "-cudamanaged_verify: the GPU's indices are not the host's");
    require_close(numbers_in(on_device[k], contents), numbers_in(on_host[k], contents), numbers_in(up[k], contents),
                  numbers_in(down[k], contents));
  }
  ++device.counters.verified_launches;
}

}  // namespace cudamanaged
