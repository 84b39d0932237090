// Rewrites the dynamic linker's tables of addresses, on ELF systems whose relocations have addends.
// NOLINTBEGIN(performance-no-int-to-ptr): the linker gives addresses as integers
#include "petsc/redirect.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

namespace cudamanaged {
namespace {

using Address = ElfW(Addr);

struct Redirection {
  const char* function;
  void (*replacement)();
};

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
  const auto& [function, replacement] = *static_cast<const Redirection*>(data);
  const ElfW(Phdr)* const dynamic = segment_at(*object, PT_DYNAMIC);
  if (!dynamic || segment_at(*object, PT_LOAD, reinterpret_cast<Address>(replacement))) return 0;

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
      if (std::strcmp(names + symbols[ELF64_R_SYM(relocations[k].r_info)].st_name, function) != 0) continue;
      overwrite(*object, object->dlpi_addr + relocations[k].r_offset, replacement);
    }
  }
  return 0;
}

}  // namespace

void redirect_calls(const char* function, void (*replacement)()) {
  Redirection redirection{function, replacement};
  dl_iterate_phdr(redirect_in, &redirection);
}

}  // namespace cudamanaged
// NOLINTEND(performance-no-int-to-ptr)
