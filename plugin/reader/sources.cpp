#include "reader/sources.hpp"
#include "exec/array_requests.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"
#include "reader/host_matrix.hpp"

namespace cudamanaged {

namespace {

Hash address_of(const void* object) { return reinterpret_cast<std::uintptr_t>(object); }

Hash checksum(Vec vec) {
  const PetscScalar* entries = nullptr;
  const OwnRequest own;
  call(VecGetArrayRead(vec, &entries));
  const Hash sum =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(entries), vec->map->n * sizeof(Scalar)});
  call(VecRestoreArrayRead(vec, &entries));
  return sum;
}

}  // namespace

Hash stamp_of(IS set) { return set ? mix(id_of(set), state_number(set)) : 0; }

bool is_on_device(Vec vec) {
  const VecState* const state = vec ? VecState::find(vec) : nullptr;
  return !vec || (state && !state->wants_host());
}

node::Data Sources::piece(Hash identity, Source source, const std::function<std::pair<Hash, Hash>()>& stamp) {
  identity = mix(identity, source.index());
  if (const auto known = by_identity_.find(identity); known != by_identity_.end()) return {{known->second}};
  const auto [pattern, values] = stamp();
  all_.push_back(std::move(source));
  return {{by_identity_[identity] = {all_.size() - 1, pattern, values}}};
}

std::pair<Hash, Hash> Sources::stamps_of(Mat mat) {
  if (is_ours(mat)) {
    const SeqMatrix& matrix = Parts(mat).diagonal();
    const Hash pattern = matrix.pattern()->serial_number();
    return {pattern, mix(pattern, id_of(mat), matrix.version())};
  }
  Hash pattern = mix(id_of(mat), mat->nonzerostate, HostMatrix(mat).entries());
  Hash values = 0;
  for (Mat part : HostMatrix::parts_of(mat)) {
    if (!part) continue;
    if (checksums_.count(part) == 0) checksums_[part] = HostMatrix::checksum(part);
    pattern = mix(pattern, id_of(part), part->nonzerostate);
    values = mix(values, checksums_[part]);
  }
  return {pattern, mix(pattern, values)};
}

node::Matrix Sources::matrix(Mat mat, bool is_absent) {
  return {piece(address_of(mat), Source(is_absent ? Mat() : mat),
                [&] { return is_absent ? std::pair<Hash, Hash>() : stamps_of(mat); })};
}

node::Values Sources::values(Vec vec, bool is_absent) {
  return {piece(address_of(vec), Source(is_absent ? Vec() : vec), [&]() -> std::pair<Hash, Hash> {
    if (is_absent) return {};
    return {vec->map->n, is_on_device(vec) ? mix(id_of(vec), state_number(vec)) : checksum(vec)};
  })};
}

node::Indices Sources::indices(Hash stamp, IndexSource list, bool is_absent) {
  const Hash whole = mix(stamp, list.count, list.extent);
  return {piece(stamp, is_absent ? IndexSource{} : std::move(list), [&] { return std::pair(whole, whole); })};
}

node::SetUp Sources::set_up(PC pc, Hash stamp) {
  return {piece(address_of(pc), std::monostate(), [&] { return std::pair<Hash, Hash>(0, mix(id_of(pc), stamp)); })};
}

node::Ready Sources::ready(Prepare prepare) {
  return {piece(all_.size(), std::move(prepare), [] { return std::pair<Hash, Hash>(); })};
}

}  // namespace cudamanaged
