#include "supply/supplier.hpp"
#include "gather/host_matrix.hpp"
#include "mat/storage/identity.hpp"
#include "mat/storage/parts.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {

namespace {

Hash identity_of(const node::Data& data) {
  Hash identity = 0;
  for (const node::Piece& piece : data.pieces) identity = mix(identity, piece.id);
  return identity;
}

/// Calls `visit` with each Data of the trees, and its slot's number.
template <class Visit>
std::unordered_map<Hash, std::size_t> number_data(const std::vector<Node>& trees, const Visit& visit) {
  std::unordered_map<Hash, std::size_t> numbers;
  for (const Node& tree : trees)
    for_each_data(tree, [&](const node::Data& data) {
      visit(data, numbers.emplace(identity_of(data), numbers.size()).first->second);
    });
  return numbers;
}

bool serves_in_place(const Sources::Source& source) {
  if (const Mat* const mat = std::get_if<Mat>(&source)) return *mat && is_ours(*mat);
  if (const Vec* const vec = std::get_if<Vec>(&source)) return *vec && is_on_device(*vec);
  return std::holds_alternative<Prepare>(source);
}

template <class Source>
Pieces<Source> pieces_of(const node::Data& data, const Sources& sources) {
  Pieces<Source> all;
  for (const node::Piece& piece : data.pieces) all.push_back(std::get<Source>(sources[piece]));
  return all;
}

template <class Joined, class Variant>
Joined& reuse(Variant& joined) {
  return std::holds_alternative<Joined>(joined) ? std::get<Joined>(joined) : joined.template emplace<Joined>();
}

}  // namespace

Hash Supplier::sharing_in(const std::vector<Node>& trees) {
  Hash sharing = 0;
  number_data(trees, [&](const node::Data&, std::size_t number) { sharing = mix(sharing, number); });
  return sharing;
}

void Supplier::update(const std::vector<Node>& trees, const Sources& sources, Group& group) {
  std::vector<const node::Data*> distinct;
  std::vector<Hash> stamps;
  numbers_ = number_data(trees, [&](const node::Data& data, std::size_t number) {
    if (number < distinct.size()) return;
    distinct.push_back(&data);
    Hash pattern = mix(rank_in(group.whole()), sources[data.pieces.front()].index());
    Hash values = pattern;
    for (const node::Piece& piece : data.pieces) {
      const Sources::Stamps own = sources.stamps(piece);
      pattern = mix(pattern, own.pattern);
      values = mix(values, own.pattern, own.values);
    }
    stamps.insert(stamps.end(), {pattern, values});
  });
  if (size_of(group.whole()) > 1)
    call_mpi(MPI_Allreduce(MPI_IN_PLACE, stamps.data(), static_cast<int>(stamps.size()), MPI_UINT64_T, MPI_BXOR,
                           group.whole()));
  slots_.resize(distinct.size());
  leaders_ = group.leaders();
  is_merged_ = group.is_merged() && !group.is_one_of_several();
  try {
    for (std::size_t k = 0; k < distinct.size(); ++k)
      fill(slots_[k], *distinct[k], sources, group, stamps[2 * k], stamps[2 * k + 1]);
    group.agree();
  } catch (...) {
    slots_.clear();
    throw;
  }
}

const JoinedMatrix* Supplier::find_whole(const Slot& slot, const Pieces<Mat>& pieces, const Group& group) const {
  if (group.size() == 1 || group.is_one_of_several()) return nullptr;
  int number = 0;
  while (&slots_[number] != &slot &&
         (pieces.size() > 1 || !pieces.front() || slots_[number].own_block != pieces.front()))
    ++number;
  const std::vector<int> numbers = group.all_gather(number);
  const bool is_agreed = std::all_of(numbers.begin(), numbers.end(), [&](int each) { return each == number; });
  return is_agreed && &slots_[number] != &slot ? &std::get<JoinedMatrix>(slots_[number].joined) : nullptr;
}

void Supplier::fill(Slot& slot, const node::Data& data, const Sources& sources, Group& group, Hash pattern,
                    Hash values) {
  const Sources::Source& first = sources[data.pieces.front()];
  const Mat* const mat = data.pieces.size() == 1 ? std::get_if<Mat>(&first) : nullptr;
  slot.own_block = mat && *mat && group.size() > 1 ? HostMatrix::own_square_block(*mat) : nullptr;
  const bool was_in_place = slot.in_place != nullptr;
  const bool has_new_pattern = std::exchange(slot.pattern, pattern) != pattern || was_in_place;
  const bool has_new_values = std::exchange(slot.values, values) != values || was_in_place;
  slot.in_place = data.pieces.size() == 1 && serves_in_place(first) ? &first : nullptr;
  if (slot.in_place || std::holds_alternative<std::monostate>(first)) {
    slot.joined = std::monostate();
  } else if (!has_new_values) {
    return;
  } else if (std::holds_alternative<Mat>(first)) {
    const Pieces<Mat> pieces = pieces_of<Mat>(data, sources);
    const JoinedMatrix* const whole = find_whole(slot, pieces, group);
    reuse<JoinedMatrix>(slot.joined).fill(group, pieces, has_new_pattern, whole);
  } else if (std::holds_alternative<Vec>(first)) {
    reuse<JoinedValues>(slot.joined).fill(group, pieces_of<Vec>(data, sources));
  } else {
    reuse<JoinedIndices>(slot.joined).fill(group, pieces_of<IndexSource>(data, sources));
    slot.exchange.reset();
  }
}

std::size_t Supplier::number_of(const node::Data& data) const { return numbers_.at(identity_of(data)); }

Vec Supplier::vec_in(const Slot& slot) {
  if (const auto* const joined = std::get_if<JoinedValues>(&slot.joined)) return joined->vec;
  const Vec* const vec = std::get_if<Vec>(slot.in_place);
  return vec ? *vec : nullptr;
}

Vec Supplier::vec_of(const node::Values& values) const { return vec_in(slots_[number_of(values)]); }

Hash Supplier::stamp() const {
  Hash all = 0;
  for (const Slot& slot : slots_) all = mix(all, slot.values);
  return all;
}

Uses Supplier::uses() const {
  Uses all;
  for (const Slot& slot : slots_) {
    if (Vec vec = vec_in(slot)) all.push_back(reads(vec));
  }
  return all;
}

Mat Supplier::own_matrix(const node::Matrix& matrix) const {
  const Mat* const mat = std::get_if<Mat>(slots_[number_of(matrix)].in_place);
  return mat ? *mat : nullptr;
}

Supply::Versions Supplier::Bound::versions(const node::Data& data) {
  return {supplier_.number_of(data), slot(data).pattern, slot(data).values};
}

DeviceMatrix<Scalar> Supplier::Bound::multiplier(const node::Matrix& matrix, bool transposed) {
  if (Mat ours = supplier_.own_matrix(matrix)) return Parts(ours).diagonal().multiplier(binding_.operation, transposed);
  return std::get<JoinedMatrix>(slot(matrix).joined).multiplier(transposed);
}

Supply::Entries Supplier::Bound::entries(const node::Matrix& matrix) {
  if (Mat ours = supplier_.own_matrix(matrix)) return entries_of(ours, binding_.operation);
  return std::get<JoinedMatrix>(slot(matrix).joined).entries();
}

OperatorPtr Supplier::Bound::fetching(const node::Fetch& fetch) {
  const Selection places = indices(fetch.places);
  std::shared_ptr<Exchange>& exchange = slot(fetch.places).exchange;
  if (!exchange) {
    std::vector<PetscInt> owner(places.count);
    std::vector<PetscInt> place(places.count);
    download_indices(std::get<JoinedIndices>(slot(fetch.owners).joined).list, owner.data());
    download_indices(std::get<JoinedIndices>(slot(fetch.places).joined).list, place.data());
    std::vector<PetscSFNode> wanted;
    std::vector<PetscInt> leaves;
    for (std::size_t k = 0; k < places.count; ++k) {
      if (place[k] < 0) continue;
      wanted.push_back({owner[k], place[k]});
      leaves.push_back(static_cast<PetscInt>(k));
    }
    exchange = std::make_shared<Exchange>(
        make_sf(supplier_.leaders_, static_cast<PetscInt>(places.extent), wanted, leaves.data()));
  }
  const std::size_t rows = fetch.returns ? places.extent : places.count;
  return operator_of(engine(), rows, 0,
                     [exchange, rows, returns = fetch.returns, &operation = binding_.operation](const Columns& one) {
                       engine().copy(nullptr, rows, nullptr, one.y);
                       exchange->run(operation,
                                     returns ? Exchange::Direction::to_owners : Exchange::Direction::to_copies, one.x,
                                     one.y, returns ? Merge::add : Merge::insert);
                     });
}

Supply::AddUp Supplier::Bound::adding_up() {
  return [leaders = supplier_.leaders_](Scalar* numbers, int count, bool has_terms) {
    Queue& queue = context().device->queue;
    std::vector<Scalar> sums(count);
    if (has_terms) queue.copy(sums.data(), numbers, count * sizeof(Scalar), Side::host, "null space");
    call_mpi(MPI_Allreduce(MPI_IN_PLACE, sums.data(), count, MPIU_SCALAR, MPIU_SUM, leaders));
    queue.copy(numbers, sums.data(), count * sizeof(Scalar), Side::device, "null space");
  };
}

bool Supplier::Bound::is_joined(const node::Matrix& matrix) {
  return !supplier_.own_matrix(matrix) && std::get<JoinedMatrix>(slot(matrix).joined).has_several_blocks();
}

}  // namespace cudamanaged
