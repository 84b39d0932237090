#include "petsc/callers.hpp"

#include <dlfcn.h>
#include <link.h>
#include <petscsys.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include "runtime/error.hpp"

namespace cudamanaged {
namespace {

using Address = std::uintptr_t;

bool is_slepc(const char* path) { return std::strstr(path, "/libslepc") != nullptr; }

void* symbol_in(const char* path, const char* name) {
  const std::unique_ptr<void, int (*)(void*)> library(path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr, dlclose);
  return library ? dlsym(library.get(), name) : nullptr;
}

/// The addresses that one library or program is loaded at.
struct Extent {
  static Extent around(const void* address) {
    Extent found{reinterpret_cast<Address>(address), 0};
    const auto examine = [](dl_phdr_info* object, std::size_t, void* result) {
      Extent whole{~Address{0}, 0};
      for (const auto* segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; ++segment) {
        if (segment->p_type != PT_LOAD) continue;
        whole.start = std::min<Address>(whole.start, object->dlpi_addr + segment->p_vaddr);
        whole.end = std::max<Address>(whole.end, object->dlpi_addr + segment->p_vaddr + segment->p_memsz);
      }
      Extent& wanted = *static_cast<Extent*>(result);
      if (!whole.contains(wanted.start)) return 0;
      wanted = whole;
      return 1;
    };
    dl_iterate_phdr(examine, &found);
    return found;
  }

  bool contains(Address address) const { return start <= address && address < end; }

  Address start, end;
};

const Extent& petsc_extent() {
  static const Extent extent = Extent::around(inside_petsc());
  return extent;
}

/// By name. Never destroyed, for calls at exit.
auto& moved_functions() {
  static auto& all = *new std::unordered_map<std::string_view, Extent>;
  return all;
}

/// What is known of an address in code.
struct Place {
  enum class Library { petsc, slepc, other };

  /// dladdr() searches a whole library, so its answers are kept. Never destroyed, for calls at exit.
  static Place of(const void* address) {
    static auto& known = *new std::unordered_map<const void*, Place>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    const auto found = known.find(address);
    return found != known.end() ? found->second : known.emplace(address, look_up(address)).first->second;
  }

  static Place look_up(const void* address) {
    Dl_info found{};
    if (dladdr(address, &found) == 0 || !(is_in_petsc(address) || is_slepc(found.dli_fname))) return {};
    for (const auto& [name, code] : moved_functions()) {
      if (!code.contains(reinterpret_cast<Address>(address))) continue;
      found.dli_sname = name.data();
      found.dli_saddr = reinterpret_cast<void*>(code.start);  // NOLINT(performance-no-int-to-ptr)
    }
    const std::string_view function = found.dli_sname ? found.dli_sname : "";
    const auto has = [&](const char* part) { return function.find(part) != std::string_view::npos; };
    return {is_in_petsc(address) ? Library::petsc : Library::slepc, found.dli_saddr == address, has("_"),
            !function.empty() && function.back() == '_', has("GetArray")};
  }

  Library library = Library::other;
  bool starts_function = false;
  bool has_private_name = false;
  bool is_fortran_stub = false;
  bool is_accessor = false;
};

}  // namespace

const void* inside_petsc() { return PetscCopyModes[0]; }

void note_moved_symbol(const char* name, const void* start, std::size_t bytes) {
  moved_functions().emplace(name, Extent{reinterpret_cast<Address>(start), reinterpret_cast<Address>(start) + bytes});
}

void* petsc_symbol(const char* name) {
  if (const auto moved = moved_functions().find(name); moved != moved_functions().end())
    return reinterpret_cast<void*>(moved->second.start);  // NOLINT(performance-no-int-to-ptr)
  static void* const petsc = [] {
    Dl_info library{};
    dladdr(inside_petsc(), &library);
    return dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  return petsc ? dlsym(petsc, name) : nullptr;
}

// Python loads its modules' libraries where only a handle finds their symbols.
void* slepc_symbol(const char* name) {
  const char* path = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* result) {
        if (!is_slepc(library->dlpi_name)) return 0;
        *static_cast<const char**>(result) = library->dlpi_name;
        return 1;
      },
      static_cast<void*>(&path));
  return symbol_in(path, name);
}

PetscCode::PetscCode(const char* function) : start_(petsc_symbol(function)) {
  require(petsc_symbol("PetscInitialize") != nullptr, Failure::unsupported,
          "cudamanaged needs PETSc as a shared library, but this program has it linked in statically");
  if (const auto moved = moved_functions().find(function); moved != moved_functions().end()) {
    bytes_ = moved->second.end - moved->second.start;
    return;
  }
  Dl_info place{};
  void* symbol = nullptr;
  require(start_ && dladdr1(start_, &place, &symbol, RTLD_DL_SYMENT) != 0 && symbol, Failure::unsupported,
          "This version of PETSc does not export ", function, "()");
  bytes_ = static_cast<const ElfW(Sym)*>(symbol)->st_size;
}

bool PetscCode::contains(const void* address) const {
  return reinterpret_cast<Address>(address) - reinterpret_cast<Address>(start_) < bytes_;
}

bool is_in_petsc(const void* address) { return petsc_extent().contains(reinterpret_cast<Address>(address)); }

bool any_is_programs(const void* const* functions, std::size_t count) {
  static const Extent plugin = Extent::around(reinterpret_cast<const void*>(is_slepc));
  return std::any_of(functions, functions + count, [&petsc = petsc_extent()](const void* function) {
    const auto address = reinterpret_cast<Address>(function);
    return function && !petsc.contains(address) && !plugin.contains(address);
  });
}

bool is_users_call(const void* return_address) {
  return !is_in_petsc(return_address) || Place::of(return_address).is_fortran_stub;
}

bool is_programs_call(const void* return_address) {
  const Place place = Place::of(return_address);
  return place.library == Place::Library::other || place.is_fortran_stub;
}

bool hands_array_to_program(const void* return_address) {
  const Place place = Place::of(return_address);
  return place.library == Place::Library::other || place.is_fortran_stub || place.is_accessor;
}

bool is_exported_by_petsc(const void* function) { return is_in_petsc(function) && Place::of(function).starts_function; }

bool is_petsc_interface(const void* function) {
  return is_exported_by_petsc(function) && !Place::of(function).has_private_name;
}

}  // namespace cudamanaged
