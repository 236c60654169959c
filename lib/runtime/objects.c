#include "runtime/objects.h"

#include "runtime/runtime.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((weak, visibility("hidden")));

/* One of these shows that an allocator in the program is that of jemalloc, mimalloc, TCMalloc or a
 * sanitizer. */
__attribute__((weak)) void mallctl(void), mi_malloc(void), tc_malloc(void),
    __sanitizer_get_heap_size(void);

ElfW(Dyn) * ld_dynamic_entry(ld_object object, int64_t tag) {
  for (ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag; entry++)
    if (entry->d_tag == tag)
      return entry;
  return NULL;
}

/* The loader has made most addresses there absolute. */
static const void *table_of(ld_object object, int64_t tag) {
  const ElfW(Dyn) *entry = ld_dynamic_entry(object, tag);
  return entry ? (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < object.base ? object.base : 0))
               : NULL;
}

/* Both kinds of hash table tell how many symbols there are. */
static uint32_t count_symbols(ld_object object) {
  const uint32_t *old = table_of(object, DT_HASH), *gnu = table_of(object, DT_GNU_HASH);
  if (old || !gnu)
    return old ? old[1] : 0;
  const uint32_t *buckets = gnu + 4 + 2 * (size_t)gnu[2], *chains = buckets + gnu[0];
  uint32_t last = 0;
  for (uint32_t k = 0; k < gnu[0]; k++)
    last = buckets[k] > last ? buckets[k] : last;
  while (last && !(chains[last - gnu[1]] & 1))
    last++;
  return last + 1;
}

uintptr_t ld_find_symbol(ld_object object, const char *name) {
  const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
  const char *names = table_of(object, DT_STRTAB);
  for (uint32_t k = count_symbols(object); k--;)
    if (symbols[k].st_shndx != SHN_UNDEF && !strcmp(names + symbols[k].st_name, name))
      return object.base + symbols[k].st_value;
  return 0;
}

static void rebind_table(ld_object object, int64_t start_tag, int64_t size_tag, ld_binder *bind) {
  const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
  const ElfW(Rela) *all = table_of(object, start_tag);
  const char *names = table_of(object, DT_STRTAB);
  for (size_t k = all ? ld_dynamic_entry(object, size_tag)->d_un.d_val / sizeof *all : 0; k--;) {
    size_t symbol = ELF64_R_SYM(all[k].r_info);
    uintptr_t address = symbol ? bind(names + symbols[symbol].st_name) : 0;
    if (address)
      *(uintptr_t *)(object.base + all[k].r_offset) = address;
  }
}

void ld_rebind_imports(ld_object object, ld_binder *bind) {
  rebind_table(object, DT_JMPREL, DT_PLTRELSZ, bind);
  rebind_table(object, DT_RELA, DT_RELASZ, bind);
}

static uintptr_t own_headers(void) {
  return &__ehdr_start ? (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff : 0;
}

bool ld_is_in_program(void) { return own_headers() == getauxval(AT_PHDR); }

static int survey_object(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  ld_loaded *found = argument;
  ld_object object = {info->dlpi_addr, NULL};
  for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum; each++)
    if (each->p_type == PT_DYNAMIC)
      object.dynamic = (ElfW(Dyn) *)(object.base + each->p_vaddr);
    else if (each->p_type == PT_TLS)
      found->thread_local_bytes += each->p_memsz + each->p_align;
  const char *slash = strrchr(info->dlpi_name, '/'), *name = slash ? slash + 1 : "";
  uintptr_t headers = (uintptr_t)info->dlpi_phdr;
  found->has_program |= headers == getauxval(AT_PHDR);
  found->has_self |= headers == own_headers() || !own_headers();
  if (!strcmp(name, "libc.so.6"))
    found->dlmopen = ld_find_symbol(object, "dlmopen");
  else if (!strcmp(name, "libomp.so.5") || !strcmp(name, "libomp.so"))
    memcpy(found->libomp, info->dlpi_name, smaller(strlen(info->dlpi_name) + 1, PATH_MAX - 1));
  else if (headers == getauxval(AT_PHDR) || headers == own_headers())
    found->has_own_allocator |= ld_find_symbol(object, "malloc") ||
                                ld_find_symbol(object, "calloc") || ld_find_symbol(object, "free");
  return 0;
}

/* A thread that is alone needs no lock. After a fork, the loader's may be held for good. */
bool ld_visit_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument) {
  if (!_r_debug.r_map || !ld_is_only_thread())
    return !dl_iterate_phdr(visit, argument);
  if (_r_debug.r_state != RT_CONSISTENT)
    return false;
  for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
    struct dl_phdr_info info = {map->l_addr, map->l_name, (void *)getauxval(AT_PHDR),
                                (ElfW(Half))getauxval(AT_PHNUM)};
    struct dl_find_object found;
    if (map->l_prev) {
      if (_dl_find_object(map->l_ld, &found))
        continue;
      const ElfW(Ehdr) *file = found.dlfo_map_start;
      info.dlpi_phdr = (const void *)((const char *)file + file->e_phoff);
      info.dlpi_phnum = file->e_phnum;
    }
    visit(&info, sizeof info, argument);
  }
  return true;
}

bool ld_survey_objects(ld_loaded *loaded) {
  loaded->is_known = ld_visit_objects(survey_object, loaded);
  loaded->has_own_allocator &= !mallctl && !mi_malloc && !tc_malloc && !__sanitizer_get_heap_size;
  return loaded->is_known;
}
