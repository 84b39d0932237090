// Rewrites the dynamic linker's tables of addresses, on ELF systems whose relocations have addends.
// NOLINTBEGIN(performance-no-int-to-ptr): the linker gives addresses as integers
#include "intrusions/linker_tables.hpp"

#include <dlfcn.h>
#include <link.h>
#include <petscsys.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "intrusions/self_test.hpp"
#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using Address = ElfW(Addr);

struct Job {
  std::unordered_map<std::string_view, Redirection> by_name;
  bool reached_petsc = false;
  std::uint64_t loads = 0;  ///< The linker's count when the job last ran.
};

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

/// An address in PETSc's library. Those of its functions and variables may be the program's stand-ins.
const void* inside_petsc() { return PetscCopyModes[0]; }

const ElfW(Phdr) * segment_at(const dl_phdr_info& object, ElfW(Word) type, Address address = 0) {
  for (const ElfW(Phdr)* segment = object.dlpi_phdr; segment < object.dlpi_phdr + object.dlpi_phnum; ++segment) {
    const bool covers = address == 0 || address - object.dlpi_addr - segment->p_vaddr < segment->p_memsz;
    if (segment->p_type == type && covers) return segment;
  }
  return nullptr;
}

void overwrite(const dl_phdr_info& object, Address slot, void (*replacement)()) {
  const auto page_bytes = static_cast<Address>(sysconf(_SC_PAGESIZE));
  const Address page = slot / page_bytes * page_bytes;
  if (mprotect(reinterpret_cast<void*>(page), page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  *reinterpret_cast<void (**)()>(slot) = replacement;
  // The linker had closed the page only if the read-only part reaches its end.
  if (segment_at(object, PT_GNU_RELRO, page + page_bytes - 1))
    mprotect(reinterpret_cast<void*>(page), page_bytes, PROT_READ);
}

int redirect_in(dl_phdr_info* object, std::size_t, void* data) {
  Job& job = *static_cast<Job*>(data);
  const ElfW(Phdr)* const dynamic = segment_at(*object, PT_DYNAMIC);
  if (!dynamic || segment_at(*object, PT_LOAD, reinterpret_cast<Address>(redirect_in))) return 0;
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
  for (const auto& [start, bytes] : {std::pair(DT_RELA, DT_RELASZ), std::pair(DT_JMPREL, DT_PLTRELSZ)}) {
    const auto* const relocations = reinterpret_cast<const ElfW(Rela)*>(table(start));
    for (std::size_t k = 0, count = tags[bytes] / sizeof(ElfW(Rela)); k < count; ++k) {
      const std::size_t symbol = ELF64_R_SYM(relocations[k].r_info);
      const auto found = symbol == 0 ? job.by_name.end() : job.by_name.find(names + symbols[symbol].st_name);
      if (found == job.by_name.end() || (found->second.callers == Callers::petsc && !is_petsc)) continue;
      overwrite(*object, object->dlpi_addr + relocations[k].r_offset, found->second.replacement);
      job.reached_petsc = job.reached_petsc || is_petsc;
    }
  }
  return 0;
}

Dl_info petsc_library() {
  Dl_info library{};
  dladdr(inside_petsc(), &library);
  return library;
}

bool reached_petsc = false;
std::atomic<int> counted_calls = 0;

/// Stands in for a function that VecCreateMPIWithArray() calls from another of PETSc's files.
PetscErrorCode count_and_split(MPI_Comm comm, PetscInt* local, PetscInt* global) {
  ++counted_calls;
  return PetscSplitOwnership(comm, local, global);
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
  for (const Redirection& each : redirections) job.by_name.emplace(each.function, each);
  const Redirection counted = CUDAMANAGED_REDIRECTION(PetscSplitOwnership, count_and_split, Callers::petsc);
  job.by_name.emplace(counted.function, counted);
  redirect_new_libraries();
  return reached_petsc = job.reached_petsc;
}

void redirect_new_libraries() {
  Job& job = latest_job();
  const std::uint64_t loads = count_loads();
  if (std::exchange(job.loads, loads) != loads) dl_iterate_phdr(redirect_in, &job);
}

void require_working_redirections() { self_test.require(); }

bool redirections_reach_petsc() { return reached_petsc; }

PetscCode::PetscCode(const char* function) {
  void* const library = dlopen(petsc_library().dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  require(library != nullptr, Failure::unsupported,
          "cudamanaged needs PETSc as a shared library, but this program has it linked in statically");
  start_ = dlsym(library, function);
  dlclose(library);
  Dl_info place{};
  void* symbol = nullptr;
  require(start_ && dladdr1(start_, &place, &symbol, RTLD_DL_SYMENT) != 0 && symbol, Failure::unsupported,
          "This version of PETSc does not export ", function, "()");
  bytes_ = static_cast<const ElfW(Sym)*>(symbol)->st_size;
}

bool PetscCode::contains(const void* address) const {
  return reinterpret_cast<Address>(address) - reinterpret_cast<Address>(start_) < bytes_;
}

bool is_users_call(const void* return_address) {
  static auto& known = *new std::unordered_map<const void*, bool>;  // dladdr() searches a whole library.
  const auto [verdict, is_new] = known.try_emplace(return_address, true);
  Dl_info place{};
  if (is_new && dladdr(return_address, &place) != 0 && place.dli_fbase == petsc_library().dli_fbase)
    verdict->second = place.dli_sname && std::string_view(place.dli_sname).back() == '_';
  return verdict->second;
}

bool is_exported_by_petsc(const void* function) {
  static auto& known = *new std::unordered_map<const void*, bool>;
  const auto [verdict, is_new] = known.try_emplace(function, false);
  Dl_info place{};
  if (is_new && dladdr(function, &place) != 0)
    verdict->second = place.dli_saddr == function && place.dli_fbase == petsc_library().dli_fbase;
  return verdict->second;
}

}  // namespace cudamanaged
// NOLINTEND(performance-no-int-to-ptr)
