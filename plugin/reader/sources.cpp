#include "reader/sources.hpp"
#include "exec/array_requests.hpp"
#include "gather/host_matrix.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"
#include "memory/checksum.hpp"

namespace cudamanaged {

namespace {

Hash address_of(const void* object) { return reinterpret_cast<std::uintptr_t>(object); }

Hash checksum(Vec vec) {
  const PetscScalar* entries = nullptr;
  const OwnRequest own;
  call(VecGetArrayRead(vec, &entries));
  const Hash sum = checksum_of(entries, vec->map->n);
  call(VecRestoreArrayRead(vec, &entries));
  return sum;
}

}  // namespace

Hash stamp_of(IS set) { return set ? mix(id_of(set), state_number(set)) : 0; }

node::Data Sources::piece(Hash identity, Source source, Hash stamp) {
  const auto [place, is_new] = by_identity_.emplace(mix(identity, source.index()), node::Piece{all_.size()});
  if (is_new) all_.emplace_back(std::move(source), stamp);
  return {{place->second}};
}

Sources::Stamps Sources::stamps_of(Mat mat) const {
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

Sources::Stamps Sources::stamps(const node::Piece& piece) const {
  const auto& [source, given] = all_[piece.id];
  if (const Mat* const mat = std::get_if<Mat>(&source); mat && *mat) return stamps_of(*mat);
  const Vec* const vec = std::get_if<Vec>(&source);
  if (!vec || !*vec) return {given, given};
  return {static_cast<Hash>((*vec)->map->n),
          is_on_device(*vec) ? mix(id_of(*vec), state_number(*vec)) : checksum(*vec)};
}

node::Matrix Sources::matrix(Mat mat, bool is_absent) { return {piece(address_of(mat), is_absent ? Mat() : mat)}; }

node::Values Sources::values(Vec vec, bool is_absent) { return {piece(address_of(vec), is_absent ? Vec() : vec)}; }

node::Indices Sources::indices(Hash stamp, IndexSource list, bool is_absent) {
  const Hash whole = mix(stamp, list.count, list.extent);
  return {piece(stamp, is_absent ? IndexSource{} : std::move(list), whole)};
}

node::SetUp Sources::set_up(PC pc, Hash stamp) {
  return {piece(address_of(pc), std::monostate(), mix(id_of(pc), stamp))};
}

node::Ready Sources::ready(Prepare prepare) { return {piece(all_.size(), std::move(prepare))}; }

}  // namespace cudamanaged
