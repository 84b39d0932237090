// Seeded sequences of Vec calls, each made on `standard` Vecs and on a mixture of ours and others.
#include <list>

#include "conformance/support/user.hpp"

namespace conformance {
namespace {

/// Distinct Vecs in a random order, and a source of arguments that is the same for both runs.
struct Call {
  std::vector<Vec> v;
  Random random;
  Values results = {};

  PetscInt size() const { return local_size(v[0]); }
  PetscScalar a() { return random.coefficient(); }
  /// For functions that would magnify rounding errors.
  Vec fresh(int k) {
    assign(v[k], random.for_rank().values(size()));
    call(VecScale(v[k], 0.75));
    return v[k];
  }
  /// More than one batch of operands, at times.
  std::vector<Vec> others() {
    std::vector<Vec> chosen(1 + random.below(random.one_in(3) ? 40 : 5));
    for (Vec& vec : chosen) vec = v[1 + random.below(static_cast<PetscInt>(v.size()) - 1)];
    return chosen;
  }
  PetscScalar* result(std::size_t count = 1) { return &*results.insert(results.end(), count, 0); }
};

struct Step {
  const char* name;
  void (*run)(Call&);
};

template <PetscErrorCode (*Function)(Vec, Vec, Vec)>
void pointwise(Call& c) {
  Vec x = c.fresh(1);
  Vec y = c.fresh(2);
  call(Function(c.v[c.random.below(3)], x, y));
}

template <PetscErrorCode (*Function)(Vec)>
void unary(Call& c) {
  call(Function(c.fresh(0)));
}

template <PetscErrorCode (*Function)(Vec, PetscInt, const Vec*, PetscScalar*)>
void many_dots(Call& c) {
  const std::vector<Vec> y = c.others();
  call(Function(c.v[0], static_cast<PetscInt>(y.size()), y.data(), c.result(y.size())));
}

template <PetscErrorCode (*Function)(Vec, PetscInt*, PetscReal*)>
void extreme(Call& c) {
  PetscInt index = 0;
  PetscReal value = 0;
  call(Function(c.fresh(0), &index, &value));
  *c.result() = value;
  *c.result() = static_cast<PetscReal>(index);
}

void combination(Call& c) {
  std::vector<Vec> x = c.others();
  const auto count = static_cast<PetscInt>(x.size());
  Values alpha(count);
  for (PetscScalar& value : alpha) value = c.a() / PetscScalar(count);
  call(c.random.one_in(2) ? VecMAXPY(c.v[0], count, alpha.data(), x.data())
                          : VecMAXPBY(c.v[0], count, alpha.data(), c.a(), x.data()));
}

bool is_stock(Vec vec) { return has_type(vec, VECSEQCUDA) || has_type(vec, VECMPICUDA); }

/// A stock CUDA Vec refuses to swap with any other type.
void swap_entries(Call& c) { call(is_stock(c.v[0]) ? VecSwap(c.v[1], c.v[0]) : VecSwap(c.v[0], c.v[1])); }

void norms(Call& c) {
  // The 1-norm of a complex stock CUDA Vec adds |re| + |im|, so take that of its entries.
  const OwnedVec entries = PetscDefined(USE_COMPLEX) && is_stock(c.v[0]) ? ours(values_of(c.v[0])) : OwnedVec();
  std::array<PetscReal, 2> norm{};
  call(VecNorm(entries ? entries.get() : c.v[0], static_cast<NormType>(c.random.below(5)), norm.data()));
  c.results = {norm[0], norm[1]};
}

void split_reductions(Call& c) {
  PetscReal norm = 0;
  PetscScalar* const dots = c.result(3);
  call(VecDotBegin(c.v[0], c.v[1], dots));
  call(VecMTDotBegin(c.v[0], 2, &c.v[1], dots + 1));
  call(VecNormBegin(c.v[2], NORM_2, &norm));
  call(VecDotEnd(c.v[0], c.v[1], dots));
  call(VecMTDotEnd(c.v[0], 2, &c.v[1], dots + 1));
  call(VecNormEnd(c.v[2], NORM_2, &norm));
  *c.result() = norm;
}

void update_while_others_work(Call& c) {
  PetscScalar* array = nullptr;
  call(VecGetArray(c.v[0], &array));
  call(VecAXPY(c.v[1], 0.5, c.v[2]));
  std::for_each_n(array, c.size(), [](PetscScalar& entry) { entry += 1; });
  call(VecRestoreArray(c.v[0], &array));
}

void set_values(Call& c) {
  PetscInt global_size = 0;
  call(VecGetSize(c.v[0], &global_size));
  call(VecSetOption(c.v[0], VEC_IGNORE_NEGATIVE_INDICES, PETSC_TRUE));
  Random mine = c.random.for_rank();
  for (PetscInt k = mine.below(4); k > 0; --k) {
    call(VecSetValue(c.v[0], mine.below(global_size + 1) - 1, mine.scalar(), ADD_VALUES));
  }
  call(VecAssemblyBegin(c.v[0]));
  call(VecAssemblyEnd(c.v[0]));
}

void get_values(Call& c) {
  const PetscInt row = first_row(c.v[0]) + c.random.below(std::max<PetscInt>(c.size(), 1));
  if (c.size() > 0) call(VecGetValues(c.v[0], 1, &row, c.result()));
}

void place_heap_array(Call& c) {
  Values heap = c.random.for_rank().values(c.size());
  call(VecPlaceArray(c.v[0], heap.data()));
  call(VecAXPY(c.v[0], 0.5, c.v[1]));
  call(VecAXPY(c.v[2], 0.5, c.v[0]));
  c.results = values_of(c.v[0]);
  call(VecResetArray(c.v[0]));
}

void through_local_vectors(Call& c) {
  OwnedVec in;
  OwnedVec out;
  call(VecCreateLocalVector(c.v[0], out.out()));
  call(VecCreateLocalVector(c.v[1], in.out()));
  call(VecGetLocalVector(c.v[0], out));
  call(VecGetLocalVectorRead(c.v[1], in));
  call(VecAYPX(out, 0.5, in));
  call(VecRestoreLocalVectorRead(c.v[1], in));
  call(VecRestoreLocalVector(c.v[0], out));
}

void through_subvector(Call& c) {
  const PetscInt stride = 1 + c.random.below(2);
  OwnedIS indices;
  call(ISCreateStride(PETSC_COMM_WORLD, c.size() / 3, first_row(c.v[0]) + c.size() / 4, stride, indices.out()));
  Vec part = nullptr;
  call(VecGetSubVector(c.v[0], indices, &part));
  call(VecSum(part, c.result()));
  if (c.random.one_in(2)) call(VecShift(part, 0.5));
  call(VecRestoreSubVector(c.v[0], indices, &part));
}

void scatter(Call& c) {
  PetscInt global_size = 0;
  call(VecGetSize(c.v[0], &global_size));
  OwnedIS mirrored;
  call(ISCreateStride(PETSC_COMM_WORLD, c.size(), global_size - 1 - first_row(c.v[0]), -1, mirrored.out()));
  OwnedSF plan;
  call(VecScatterCreate(c.v[0], mirrored, c.v[1], nullptr, plan.out()));
  const InsertMode mode = c.random.one_in(2) ? INSERT_VALUES : ADD_VALUES;
  const ScatterMode direction = c.random.one_in(2) ? SCATTER_FORWARD : SCATTER_REVERSE;
  call(VecScatterBegin(plan, c.v[0], c.v[1], mode, direction));
  call(VecScale(c.v[2], 0.5));
  call(VecScatterEnd(plan, c.v[0], c.v[1], mode, direction));
}

void through_duplicates(Call& c) {
  Vec* copies = nullptr;
  call(VecDuplicateVecs(c.v[0], 2, &copies));
  // PETSc does not zero the duplicates of a stock CUDA Vec that is bound to the host.
  if (is_stock(c.v[0])) std::for_each_n(copies, 2, [](Vec copy) { call(VecSet(copy, 0)); });
  call(VecAXPY(copies[0], 0.5, c.v[0]));
  call(VecWAXPY(c.v[1], 2, copies[1], copies[0]));
  call(VecDestroyVecs(2, &copies));
}

void randomise(Call& c) {
  Owned<PetscRandom, PetscRandomDestroy> source;
  call(PetscRandomCreate(PETSC_COMM_WORLD, source.out()));
  call(PetscRandomSetType(source, PETSCRANDER48));
  call(VecSetRandom(c.v[0], source));
}

const Step steps[] = {
    {"set", [](Call& c) { call(VecSet(c.v[0], c.a())); }},
    {"copy", [](Call& c) { call(VecCopy(c.v[0], c.v[1])); }},
    {"swap", swap_entries},
    {"scale", [](Call& c) { call(VecScale(c.v[0], c.a())); }},
    {"shift", [](Call& c) { call(VecShift(c.v[0], c.a())); }},
    {"axpy", [](Call& c) { call(VecAXPY(c.v[0], c.a(), c.v[1])); }},
    {"aypx", [](Call& c) { call(VecAYPX(c.v[0], c.a(), c.v[1])); }},
    {"axpby", [](Call& c) { call(VecAXPBY(c.v[0], c.a(), c.a(), c.v[1])); }},
    {"waxpy", [](Call& c) { call(VecWAXPY(c.v[0], c.a(), c.v[1], c.v[2])); }},
    {"axpbypcz", [](Call& c) { call(VecAXPBYPCZ(c.v[0], c.a(), c.a(), c.a(), c.v[1], c.v[2])); }},
    {"maxpy", combination},
    {"pointwise mult", pointwise<VecPointwiseMult>},
    {"pointwise divide", pointwise<VecPointwiseDivide>},
    {"pointwise max", pointwise<VecPointwiseMax>},
    {"pointwise min", pointwise<VecPointwiseMin>},
    {"pointwise maxabs", pointwise<VecPointwiseMaxAbs>},
    {"reciprocal", unary<VecReciprocal>},
    {"sqrt", unary<VecSqrtAbs>},
    {"exp", unary<VecExp>},
    {"log", unary<VecLog>},
    {"abs", [](Call& c) { call(VecAbs(c.v[0])); }},
    {"conjugate", [](Call& c) { call(VecConjugate(c.v[0])); }},
    {"dot", [](Call& c) { call(VecDot(c.v[0], c.v[c.random.below(2)], c.result())); }},
    {"tdot", [](Call& c) { call(VecTDot(c.v[0], c.v[1], c.result())); }},
    {"mdot", many_dots<VecMDot>},
    {"mtdot", many_dots<VecMTDot>},
    {"dotnorm2",
     [](Call& c) {
       PetscReal norm = 0;
       call(VecDotNorm2(c.v[0], c.v[1], c.result(), &norm));
       *c.result() = norm;
     }},
    {"max pointwise divide",
     [](Call& c) {
       PetscReal ratio = 0;
       call(VecMaxPointwiseDivide(c.v[0], c.fresh(1), &ratio));
       *c.result() = ratio;
     }},
    {"norm", norms},
    {"sum", [](Call& c) { call(VecSum(c.v[0], c.result())); }},
    {"max", extreme<VecMax>},
    {"min", extreme<VecMin>},
    {"split reductions", split_reductions},
    {"read", [](Call& c) { c.results = values_of(c.v[0]); }},
    {"write", [](Call& c) { assign(c.v[0], c.random.for_rank().values(c.size())); }},
    {"update", update_while_others_work},
    {"set values", set_values},
    {"get values", get_values},
    {"place", place_heap_array},
    {"local vectors", through_local_vectors},
    {"subvector", through_subvector},
    {"scatter", scatter},
    {"duplicates", through_duplicates},
    {"random", randomise},
    {"bind", [](Call& c) { call(VecBindToCPU(c.v[0], c.random.one_in(4) ? PETSC_TRUE : PETSC_FALSE)); }},
};

class VecSequence : public testing::TestWithParam<unsigned> {
 protected:
  /// Even seeds use only Vecs that the plugin allocates; odd ones add lent arrays, slices and one other type.
  /// The stock CUDA type gives wrong answers beside `standard`.
  OwnedVec make_subject(Random& random, const Values& values) {
    const auto size = static_cast<PetscInt>(values.size());
    const std::vector<Place> places = all_places();
    switch (GetParam() % 2 == 0 ? 0 : random.below(5)) {
      case 1: return arrays_.emplace_back(places[random.below(static_cast<PetscInt>(places.size()))], values).lend();
      case 2: {
        OwnedVec slice;
        call(VecCUDAManagedCreateSlice(ours(Values(size + 5)), 3, size, slice.out()));
        assign(slice, values);
        return slice;
      }
      case 3: return make_vec(has_stock_cuda() && GetParam() % 4 == 1 ? VECCUDA : VECSTANDARD, values);
      default: return ours(values);
    }
  }

 private:
  std::list<UserArray> arrays_;
};

TEST_P(VecSequence, AgreesWithStandard) {
  Random random(GetParam());
  const PetscInt typical_size = std::array<PetscInt, 4>{1, 37, 700, 5000}[GetParam() / 2 % 4];
  const PetscInt size = uneven(typical_size);
  std::vector<std::pair<OwnedVec, OwnedVec>> pairs;
  for (int k = 0; k < 5; ++k) {
    const Values values = random.for_rank().values(size);
    pairs.emplace_back(make_vec(VECSTANDARD, values), make_subject(random, values));
  }

  for (int round = 0; round < 300 && on_all_ranks(PETSC_COMM_WORLD, !HasFailure()); ++round) {
    const Step& step = steps[random.below(std::size(steps))];
    SCOPED_TRACE(concat("round ", round, ": ", step.name));
    std::swap(pairs[random.below(3)], pairs[random.below(5)]);
    std::rotate(pairs.begin(), pairs.begin() + random.below(5), pairs.end());
    Call expected{{}, Random(static_cast<unsigned>(random.below(1 << 30)))};
    Call actual = expected;
    for (const auto& [reference, subject] : pairs) {
      expected.v.push_back(reference);
      actual.v.push_back(subject);
    }
    step.run(expected);
    step.run(actual);
    // A sum's error follows its terms, however small the result.
    EXPECT_TRUE(agree(actual.results, expected.results, 1 + static_cast<double>(typical_size)));
    for (const auto& [reference, subject] : pairs) {
      if (norm_of(reference, NORM_INFINITY) < 20) continue;
      call(VecScale(reference, 0.05));
      call(VecScale(subject, 0.05));
    }
  }
  for (const auto& [reference, subject] : pairs) EXPECT_TRUE(agree(subject, reference));
}

INSTANTIATE_TEST_SUITE_P(Seeds, VecSequence, testing::Range(0U, 16U));

}  // namespace
}  // namespace conformance
