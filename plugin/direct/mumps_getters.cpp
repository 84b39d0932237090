#include "direct/mumps_getters.hpp"
#include <atomic>
#include <chrono>
#include <thread>
#include "direct/taken_factor.hpp"
#include "intrusions/composed_functions.hpp"

namespace cudamanaged {

namespace {

enum Getter { icntl, cntl, info, infog, rinfo, rinfog, tables };

constexpr std::array names{
    "MatMumpsGetIcntl_C", "MatMumpsGetCntl_C",   "MatMumpsGetInfo_C",    "MatMumpsGetInfog_C",
    "MatMumpsGetRinfo_C", "MatMumpsGetRinfog_C", "MatMumpsGetInverse_C", "MatMumpsGetInverseTranspose_C"};
constexpr std::array<int, tables> lengths{60, 15, 80, 80, 40, 40};

template <class T>
using Get = PetscErrorCode (*)(Mat, PetscInt, T*);

template <class T>
T ask(Mat factor, int which, PetscInt number) {
  T value{};
  call(composed<Get<T>>(factor, names[which])(factor, number, &value));
  return value;
}

/// PETSc refuses the numbers that MUMPS does not document, which differ from version to version.
template <class T>
T ask_or_zero(Mat factor, int which, PetscInt number) {
  const Get<T> get = composed<Get<T>>(factor, names[which]);
  T value{};
  call(PetscPushErrorHandler(PetscReturnErrorHandler, nullptr));
  static_cast<void>(get(factor, number, &value));
  call(PetscPopErrorHandler());
  return value;
}

template <class Condition>
bool wait_until(std::chrono::seconds limit, const Condition& holds) {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return holds();
}

}  // namespace

/// It starts as zeros, after the window's own header.
struct MumpsGetters::Meeting {
  enum State { open, together, first_is_working, alone };

  std::array<std::int64_t, 2> header;
  std::atomic<int> others_waiting;
  std::atomic<State> state;
  std::array<std::array<double, 81>, tables> answers;
};

MumpsGetters::MumpsGetters(Mat factor) : factor_(factor) {
  for (std::size_t k = 0; k < names.size(); ++k) own_[k] = composed<Function>(factor, names[k]);
  if (size_of(comm_of(factor)) > 1) window_ = std::make_unique<SharedWindow>(comm_of(factor), sizeof(Meeting));
}

MumpsGetters::Meeting* MumpsGetters::meeting() const {
  return window_ ? reinterpret_cast<Meeting*>(window_->data()) : nullptr;
}

bool MumpsGetters::has_answered_alone() const { return meeting() && meeting()->state == Meeting::alone; }

void MumpsGetters::get_control(PetscInt number, PetscInt* value) const {
  call(reinterpret_cast<Get<PetscInt>>(reinterpret_cast<void*>(own_[icntl]))(factor_, number, value));
}
void MumpsGetters::get_control(PetscInt number, PetscReal* value) const {
  call(reinterpret_cast<Get<PetscReal>>(reinterpret_cast<void*>(own_[cntl]))(factor_, number, value));
}

void MumpsGetters::stand_in(bool ours) {
  const auto plain = [](auto function) { return reinterpret_cast<Function>(reinterpret_cast<void*>(function)); };
  const std::array stand_ins{plain(entry<get<icntl, PetscInt>>),  plain(entry<get<cntl, PetscReal>>),
                             plain(entry<get<info, PetscInt>>),   plain(entry<get<infog, PetscInt>>),
                             plain(entry<get<rinfo, PetscReal>>), plain(entry<get<rinfog, PetscReal>>),
                             plain(entry<get_inverse>),           plain(entry<get_inverse_transpose>)};
  for (std::size_t k = 0; k < names.size(); ++k)
    call(PetscObjectComposeFunction(object(factor_), names[k], ours ? stand_ins[k] : own_[k]));
}

bool MumpsGetters::meet() {
  using std::chrono::seconds;
  Meeting* const place = meeting();
  if (!place) return true;
  if (place->state == Meeting::open && rank_in(comm_of(factor_)) == 0) {
    const LedFactors* const factors = TakenFactor::of(factor_)->factors();
    const bool have_come =
        wait_until(seconds(factors ? 5 : 120), [&] { return place->others_waiting + 1 == size_of(comm_of(factor_)); });
    if (have_come || factors) place->state = have_come ? Meeting::together : Meeting::first_is_working;
    if (!have_come && factors) answer_alone(factors->download());
  } else if (place->state == Meeting::open) {
    ++place->others_waiting;
    wait_until(seconds(120), [&] { return place->state != Meeting::open; });
  }
  while (!wait_until(seconds(1), [&] { return place->state != Meeting::first_is_working; })) {
  }
  require(place->state != Meeting::open, Failure::wrong_order,
          "MUMPS has not run yet, so all ranks must ask for its figures together. Or use -cudamanaged_cudss none");
  return place->state == Meeting::together;
}

void MumpsGetters::answer_alone(Mat whole) {
  const auto publish = [](Meeting* place) { place->state = Meeting::alone; };
  const std::unique_ptr<Meeting, decltype(publish)> place(meeting(), publish);
  OwnedMat alone;
  call(MatGetFactor(whole, MATSOLVERMUMPS, factor_->factortype, alone.out()));
  call(MatSetOptionsPrefix(alone, object(factor_)->prefix));
  const bool is_lu = factor_->factortype == MAT_FACTOR_LU;
  call(is_lu ? MatLUFactorSymbolic(alone, whole, nullptr, nullptr, nullptr)
             : MatCholeskyFactorSymbolic(alone, whole, nullptr, nullptr));
  call((is_lu ? MatLUFactorNumeric : MatCholeskyFactorNumeric)(alone, whole, nullptr));
  for (int which = 0; which < tables; ++which) {
    const bool is_real = which == cntl || which == rinfo || which == rinfog;
    for (int k = 1; k <= lengths[which]; ++k)
      place->answers[which][k] = is_real ? ask_or_zero<PetscReal>(alone, which, k)
                                         : static_cast<double>(ask_or_zero<PetscInt>(alone, which, k));
  }
}

template <int which, class T>
void MumpsGetters::get(Mat factor, PetscInt number, T* value) {
  TakenFactor& taken = *TakenFactor::of(factor);
  MumpsGetters& self = *taken.mumps;
  *value = 0;
  const bool asks_for_status = (which == info || which == infog) && number <= 2;
  if ((asks_for_status && taken.is_on_gpu()) || number < 1 || number > lengths[which]) return;
  if (which == icntl || which == cntl) self.get_control(number, value);  // Which knows what the program has set.
  if (*value != 0) return;
  if (!self.meet()) return void(*value = static_cast<T>(self.meeting()->answers[which][number]));
  taken.leave(reason);
  *value = ask<T>(factor, which, number);
}

void MumpsGetters::get_inverse(Mat factor, Mat entries) {
  TakenFactor::of(factor)->leave(reason);
  call(composed<PetscErrorCode (*)(Mat, Mat)>(factor, names[tables])(factor, entries));
}

void MumpsGetters::get_inverse_transpose(Mat factor, Mat entries) {
  TakenFactor::of(factor)->leave(reason);
  call(composed<PetscErrorCode (*)(Mat, Mat)>(factor, names[tables + 1])(factor, entries));
}

template <class T>
T mumps_control(Mat factor, PetscInt number) {
  T value{};
  TakenFactor::of(factor)->mumps->get_control(number, &value);
  return value;
}

template PetscInt mumps_control(Mat, PetscInt);
template PetscReal mumps_control(Mat, PetscInt);

}  // namespace cudamanaged
