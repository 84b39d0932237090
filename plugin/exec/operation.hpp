#pragma once

#include <array>
#include <memory_resource>
#include <utility>

#include "exec/put_off_waits.hpp"
#include "exec/vec_state.hpp"
#include "kernels/core/reduce.hpp"
#include "kernels/vector/elementwise.hpp"
#include "petsc/logging.hpp"
#include "runtime/quiet_arithmetic.hpp"

namespace cudamanaged {

struct Use {
  Vec vec;  ///< Null for an operand that is left out.
  Access access;
  bool sparse = false;     ///< Only a few entries are touched, so a host use fetches no more than those.
  bool revisited = false;  ///< Kernels touch entries more than once, or out of order.
  bool has_gaps = false;   ///< Another operand may have entries between those that are used.
};

inline Use reads(Vec vec) { return {vec, Access::read}; }
inline Use writes(Vec vec) { return {vec, Access::write}; }
inline Use updates(Vec vec) { return {vec, Access::update}; }
inline Use revisits(const Use& use, bool revisited = true) {
  return {use.vec, use.access, use.sparse, revisited, use.has_gaps};
}

using Uses = std::vector<Use>;

/// An error unless the Vec, if there is one, has the layout's local length.
void require_length(const char* operation, Vec vec, PetscLayout layout);

/// While it lives, an operation that may choose its side runs on the host if all its inputs are there. For code that
/// touches its Vecs on the host between most operations.
class HostPreference {
 public:
  /// False suspends an outer preference.
  explicit HostPreference(bool prefers) : outer_(std::exchange(active_, prefers)) {}
  ~HostPreference() { active_ = outer_; }
  HostPreference(const HostPreference&) = delete;
  HostPreference& operator=(const HostPreference&) = delete;

  static bool active() { return active_; }

 private:
  static inline bool active_ = false;
  bool outer_;
};

/// One call's work on some Vecs of any type: picks the side, gets the arrays, and leaves them safe to touch.
///
/// If any operand is bound to the host, the kernels' serial twins run there instead, and the call is counted.
/// If the caller insists on the device, such operands are copied there and back.
class Operation {
 public:
  Operation(const char* name, const Use* uses, std::size_t count, std::optional<Side> side = std::nullopt);
  Operation(const char* name, std::initializer_list<Use> uses, std::optional<Side> side = std::nullopt)
      : Operation(name, uses.begin(), uses.size(), side) {}
  ~Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  const char* name() const { return name_; }
  Side side() const { return side_; }
  Scalar* array(std::size_t operand) const { return reinterpret_cast<Scalar*>(operands_[operand].array); }
  /// The array of the first operand that is this Vec. Null for a null Vec.
  Scalar* array_of(Vec vec) const;
  /// An error if two operands share any entry.
  void require_disjoint(std::size_t a, std::size_t b) const;

  /// The user's array, in memory of any kind, to be read on the operation's side.
  template <class T>
  const T* borrow(const T* array, std::size_t size) {
    return static_cast<const T*>(borrow(const_cast<T*>(array), size * sizeof(T), Access::read));
  }

  /// Like borrow(), for an array that the kernels may also write.
  Scalar* borrow_to_write(Scalar* array, std::size_t size, Access access) {
    return static_cast<Scalar*>(borrow(array, size * sizeof(Scalar), access));
  }

  template <class K>
  void run(const K& kernel) {
    side_ == Side::host ? run_serial(kernel) : launch(device_.queue, kernel);
  }

  template <class Body>
  void for_each(const Body& body) {
    if (body.size > 0) run(ForEach<Body>{body});
  }

  template <class Body>
  Reduced<Body> reduce(const Body& body) {
    if (body.size == 0 || side_ == Side::host) return reduce_serial(body);
    return launch_reduce(device_.queue, context().mailbox, body);
  }

  /// Declares that the kernels read memory that other code may write unasked, so finish() must outlast that reading.
  void reads_exposed_memory() { reads_exposed_ = true; }
  void writes_exposed_memory() { writes_exposed_ = true; }
  /// Whether finish() would be content with a signal.
  bool awaits_reading() const {
    return reads_exposed_ && !writes_exposed_ && !device_.platform.limited() && !PutOffWaits::active();
  }

  /// Gives the arrays back, and waits if the user could otherwise race with the kernels.
  void finish(double flops);

 private:
  struct Held {
    Use use;
    VecState* ours;
    PetscScalar* array;
    bool acquired;
    PetscScalar* foreign = nullptr;  ///< The array of a Vec of another type, as PETSc gave it.
    bool foreign_on_host = false;
  };

  Side choose_side() const;
  /// Whether the kept arrays would move more to run on the device than the others would to run on the host, or all are
  /// kept and on the host.
  bool host_spares_transfers() const;
  void acquire_all();
  void* borrow(void* array, std::size_t bytes, Access access);
  void acquire_foreign(Held& operand);
  void release(Held& operand) const;
  void release_and_wait();
  static bool overlap(const Held& a, const Held& b);

  QuietArithmetic quiet_;
  const char* name_;
  Device& device_;
  TransferLog transfer_log_;
  std::optional<GpuTimeLog> time_log_;
  alignas(Held) std::array<std::byte, 8 * sizeof(Held)> room_;  ///< Spares most calls a visit to the heap.
  std::pmr::monotonic_buffer_resource allocator_{room_.data(), room_.size(), std::pmr::new_delete_resource()};
  std::pmr::vector<Held> operands_{&allocator_};
  std::vector<std::pair<std::unique_ptr<Buffer>, Visit>> borrowed_;
  Side side_ = Side::host;
  std::uint64_t launches_before_;  ///< The queue's count, so that every launch since is seen, whoever made it.
  bool reads_exposed_ = false;
  bool writes_exposed_ = false;
  bool finished_ = false;
};

}  // namespace cudamanaged
