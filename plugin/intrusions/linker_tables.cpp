// Rewrites the dynamic linker's tables of addresses, on ELF systems whose relocations have addends.
// NOLINTBEGIN(performance-no-int-to-ptr): the linker gives addresses as integers
#include "intrusions/linker_tables.hpp"

#include <dlfcn.h>
#include <link.h>
#include <petscsys.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bitset>
#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <numeric>
#include "intrusions/self_test.hpp"
#include "memory/fault_trap.hpp"

namespace cudamanaged {
namespace {

using Address = ElfW(Addr);

/// Where calls of one function go without us.
struct Target {
  Redirection redirection;
  Address definition = 0;
  Address stub = 0;            ///< The function's address in a program that is not position-independent, and takes it.
  bool is_interposed = false;  ///< The program or a library has put another definition before PETSc's.
};

struct Job {
  std::unordered_map<std::string_view, Target> by_name;
  std::bitset<256> initials;  ///< Of those names, which spares hashing the long ones of C++ libraries.
  bool reached_petsc = false;
  std::uint64_t loads = 0;  ///< The linker's count when the job last ran.
};

/// PETSc calls it from another of its files, in VecCreateMPIWithArray().
constexpr std::string_view probed_function = "PetscSplitOwnership";

/// Never destroyed, since objects may be made while the program exits.
Job& latest_job() {
  static auto& job = *new Job;
  return job;
}

/// Grows with each library that is loaded.
std::uint64_t count_loads() {
  std::uint64_t loads = 0;
  const auto read_first = [](dl_phdr_info* object, std::size_t, void* result) {
    *static_cast<std::uint64_t*>(result) = object->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read_first, &loads);
  return loads;
}

bool is_stub(void* function) {
  Dl_info place{};
  void* symbol = nullptr;
  return function && dladdr1(function, &place, &symbol, RTLD_DL_SYMENT) != 0 && symbol &&
         static_cast<const ElfW(Sym)*>(symbol)->st_shndx == SHN_UNDEF;
}

void locate(Target& target) {
  const char* const name = target.redirection.function;
  void* const petscs = petsc_symbol(name);
  void* first = dlsym(RTLD_DEFAULT, name);
  if (first == reinterpret_cast<void*>(target.redirection.replacement)) first = petscs;  // PETSc has started again.
  void* const defined = petscs ? petscs : slepc_symbol(name);
  const bool has_stub = first != defined && is_stub(first);
  // A function of MPI or of the C library may be wrapped by a tool, which our own call then reaches as well.
  const bool is_foreign = petscs && !is_in_petsc(petscs);
  target.definition = reinterpret_cast<Address>(is_foreign && first && !has_stub ? first : defined);
  target.stub = has_stub ? reinterpret_cast<Address>(first) : 0;
  target.is_interposed = first && !has_stub && reinterpret_cast<Address>(first) != target.definition;
}

const ElfW(Phdr) * segment_at(const dl_phdr_info& object, ElfW(Word) type, Address address = 0) {
  for (const ElfW(Phdr)* segment = object.dlpi_phdr; segment < object.dlpi_phdr + object.dlpi_phnum; ++segment) {
    const bool covers = address == 0 || address - object.dlpi_addr - segment->p_vaddr < segment->p_memsz;
    if (segment->p_type == type && covers) return segment;
  }
  return nullptr;
}

/// Writes into a loaded library. A closed segment is opened once and whole, since each change of protection is slow.
class Patcher {
 public:
  explicit Patcher(const dl_phdr_info& object) : object_(object) {}
  ~Patcher() {
    for (const auto& [start, pages] : opened_) mprotect(reinterpret_cast<void*>(start), pages.bytes, pages.protection);
  }
  Patcher(const Patcher&) = delete;
  Patcher& operator=(const Patcher&) = delete;

  void overwrite(Address slot, Address value) {
    if (open(slot)) *reinterpret_cast<Address*>(slot) = value;
  }

 private:
  struct Pages {
    std::size_t bytes;
    int protection;
  };

  bool open(Address slot) {
    const auto page_bytes = static_cast<Address>(sysconf(_SC_PAGESIZE));
    const auto page_of = [=](Address address) { return address / page_bytes * page_bytes; };
    const ElfW(Phdr)* const loaded = segment_at(object_, PT_LOAD, slot);
    const bool is_data = (loaded->p_flags & PF_W) != 0;
    // The linker has closed a page of data only if the read-only part reaches its end.
    const ElfW(Phdr)* const closed =
        is_data ? segment_at(object_, PT_GNU_RELRO, page_of(slot) + page_bytes - 1) : loaded;
    if (!closed) return true;
    const Address first = object_.dlpi_addr + closed->p_vaddr;
    const Address start = page_of(first);
    if (opened_.count(start) > 0) return true;
    const Pages pages{page_of(first + closed->p_memsz + (is_data ? 0 : page_bytes - 1)) - start,
                      (loaded->p_flags & PF_X) != 0 ? PROT_READ | PROT_EXEC : PROT_READ};
    if (mprotect(reinterpret_cast<void*>(start), pages.bytes, pages.protection | PROT_WRITE) != 0) return false;
    return opened_.emplace(start, pages).second;
  }

  const dl_phdr_info& object_;
  std::map<Address, Pages> opened_;
};

/// Has the linker bind the libraries that it loads from now on to the replacement. A function that another library
/// wraps stays, since that one finds PETSc's through the same symbol.
void redirect_symbol(const dl_phdr_info& petsc, Patcher& patcher, const ElfW(Sym) & symbol, const Target& target) {
  const Redirection& redirection = target.redirection;
  if (redirection.callers != Callers::all || target.is_interposed ||
      petsc.dlpi_addr + symbol.st_value != target.definition)
    return;
  note_moved_symbol(redirection.function, reinterpret_cast<void*>(target.definition), symbol.st_size);
  patcher.overwrite(reinterpret_cast<Address>(&symbol.st_value),
                    reinterpret_cast<Address>(redirection.replacement) - petsc.dlpi_addr);
}

/// The index of the symbol that a library defines under this name, by its DT_GNU_HASH table. Zero if it has none.
std::uint32_t find_symbol(const std::uint32_t* table, const ElfW(Sym) * symbols, const char* names,
                          std::string_view name) {
  const std::uint32_t hash = std::accumulate(name.begin(), name.end(), std::uint32_t{5381},
                                             [](std::uint32_t sum, unsigned char next) { return 33 * sum + next; });
  const std::uint32_t first_hashed = table[1];
  const std::uint32_t* const buckets = table + 4 + table[2] * (sizeof(Address) / sizeof(std::uint32_t));
  const std::uint32_t* const chain = buckets + table[0];
  for (std::uint32_t k = buckets[hash % table[0]]; k >= first_hashed; ++k) {
    if (names + symbols[k].st_name == name) return k;
    if ((chain[k - first_hashed] & 1U) != 0) break;
  }
  return 0;
}

/// A slot among the program's variables may have been given another function since it was loaded.
bool leads_to(const Target& target, const dl_phdr_info& object, Address held, bool is_for_calls) {
  const bool is_unbound = is_for_calls && held != 0 && segment_at(object, PT_LOAD, held) != nullptr;
  return target.definition != 0 && (held == target.definition || (is_unbound && !target.is_interposed));
}

int redirect_in(dl_phdr_info* object, std::size_t, void* data) {
  Job& job = *static_cast<Job*>(data);
  const ElfW(Phdr)* const dynamic = segment_at(*object, PT_DYNAMIC);
  if (!dynamic) return 0;
  const bool is_ours = segment_at(*object, PT_LOAD, reinterpret_cast<Address>(redirect_in)) != nullptr;
  const bool is_petsc = segment_at(*object, PT_LOAD, reinterpret_cast<Address>(inside_petsc())) != nullptr;

  std::map<ElfW(Sxword), Address> tags;
  for (const auto* tag = reinterpret_cast<const ElfW(Dyn)*>(object->dlpi_addr + dynamic->p_vaddr);
       tag->d_tag != DT_NULL; ++tag) {
    tags[tag->d_tag] = tag->d_un.d_ptr;
  }
  const auto table = [&](ElfW(Sxword) tag) {  // Some linkers leave these relative.
    return tags[tag] < object->dlpi_addr ? tags[tag] + object->dlpi_addr : tags[tag];
  };
  const auto* const symbols = reinterpret_cast<const ElfW(Sym)*>(table(DT_SYMTAB));
  const auto* const names = reinterpret_cast<const char*>(table(DT_STRTAB));
  Patcher patcher(*object);
  for (const auto& [start, bytes] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    const auto* const relocations = reinterpret_cast<const ElfW(Rela)*>(table(start));
    const std::size_t nameless = start == DT_RELA ? tags[DT_RELACOUNT] : 0;  // They come first, and can be millions.
    for (std::size_t k = nameless, count = tags[bytes] / sizeof(ElfW(Rela)); k < count; ++k) {
      const std::size_t symbol = ELF64_R_SYM(relocations[k].r_info);
      const char* const name = names + symbols[symbol].st_name;
      if (!job.initials[static_cast<unsigned char>(*name)]) continue;
      const auto found = job.by_name.find(name);
      if (found == job.by_name.end()) continue;
      const Target& target = found->second;
      const Address slot = object->dlpi_addr + relocations[k].r_offset;
      const Address held = *reinterpret_cast<const Address*>(slot);
      const auto replacement = reinterpret_cast<Address>(target.redirection.replacement);
      if (is_ours) {
        // The stub jumps through the program's slot, and so would bring our own call back to us.
        if (target.stub != 0 && held == target.stub) patcher.overwrite(slot, target.definition);
      } else if (is_petsc || target.redirection.callers == Callers::all) {
        const bool is_due = leads_to(target, *object, held, start == DT_JMPREL);
        if (is_due) patcher.overwrite(slot, replacement);
        if (is_petsc && found->first == probed_function) job.reached_petsc = is_due || held == replacement;
      }
    }
  }
  if (!is_petsc || tags[DT_GNU_HASH] == 0) return 0;
  for (const auto& [name, target] : job.by_name) {
    const std::uint32_t found =
        find_symbol(reinterpret_cast<const std::uint32_t*>(table(DT_GNU_HASH)), symbols, names, name);
    if (found != 0) redirect_symbol(*object, patcher, symbols[found], target);
  }
  return 0;
}

bool reached_petsc = false;
std::atomic<int> counted_calls = 0;

PetscErrorCode count_and_split(MPI_Comm comm, PetscInt* local, PetscInt* global) {
  ++counted_calls;
  return onward<PetscSplitOwnership>(comm, local, global);
}

bool holds() {
  if (!reached_petsc) return true;  // The user has been warned, and other libraries' tables need no test.
  OwnedVec vec;
  const int before = counted_calls;
  call(VecCreateMPIWithArray(PETSC_COMM_SELF, 1, 0, 0, nullptr, vec.out()));
  return counted_calls > before;
}

SelfTest self_test("PETSc's calls of its own functions follow the dynamic linker's tables", holds);

}  // namespace

bool redirect_calls(const Redirections& redirections) {
  Job& job = latest_job() = {};
  for (const Redirection& each : redirections) {
    const auto [place, is_first] = job.by_name.emplace(each.function, Target{each});
    if (!is_first) each.link(std::exchange(place->second.redirection, each).replacement);
  }
  const Redirection counted = CUDAMANAGED_REDIRECTION(PetscSplitOwnership, count_and_split);
  job.by_name.emplace(probed_function, Target{counted});
  redirect_new_libraries();
  return reached_petsc = job.reached_petsc;
}

void redirect_new_libraries() {
  Job& job = latest_job();
  const std::uint64_t loads = count_loads();
  if (std::exchange(job.loads, loads) == loads) return;
  for (auto& [name, target] : job.by_name) {
    job.initials.set(static_cast<unsigned char>(name.front()));
    if (target.definition == 0) locate(target);
  }
  dl_iterate_phdr(redirect_in, &job);
  FaultTrap::reclaim();  // A new library may have installed a handler as it loaded.
}

void require_working_redirections() { self_test.require(); }

bool redirections_reach_petsc() { return reached_petsc; }

}  // namespace cudamanaged
// NOLINTEND(performance-no-int-to-ptr)
