/* What flang leaves to its runtime library of assignments, allocations and intrinsic functions, for
 * intrinsic types. Anything else, and each error, is a side exit to the library itself. */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* As in flang's ISO_Fortran_binding.h. The types from 1 up to STRUCTURE are intrinsic. */
enum { ALLOCATABLE = 2, CHARACTER = 40, STRUCTURE = 42, MOST_RANKS = 15 };

typedef struct {
  int64_t lower, extent, stride;
} dimension;

typedef struct {
  char *data;
  size_t element_bytes;
  int version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute, extra; /* The last tells of a derived type, or of another allocator. */
  dimension dimensions[];
} array;

/* Only an error needs these parameters. */
#define UNUSED __attribute__((unused))
#define WHERE UNUSED const char *file, UNUSED int line
#define ON_ERROR UNUSED bool has_status, UNUSED const array *message, WHERE

static void require(bool condition) {
  if (!condition)
    abort();
}

static bool is_plain(const array *a) {
  return a->type > 0 && a->type < STRUCTURE && !a->extra && a->rank <= MOST_RANKS;
}

static bool is_contiguous(const array *a) {
  int64_t bytes = (int64_t)a->element_bytes;
  bool is = true;
  for (int k = 0; k < a->rank; k++) {
    is &= a->dimensions[k].stride == bytes || a->dimensions[k].extent == 1;
    bytes *= a->dimensions[k].extent;
  }
  return is || !bytes;
}

static size_t bytes_of(const array *a) {
  size_t bytes = a->element_bytes;
  for (int k = 0; k < a->rank; k++)
    require(!__builtin_mul_overflow(bytes, a->dimensions[k].extent, &bytes));
  return bytes;
}

static bool have_one_shape(const array *a, const array *b) {
  bool have = a->rank == b->rank;
  for (int k = 0; have && k < a->rank; k++)
    have = a->dimensions[k].extent == b->dimensions[k].extent;
  return have;
}

static void set_bounds(dimension *of, int64_t lower, int64_t upper) {
  of->lower = upper < lower ? 1 : lower;
  of->extent = upper < lower ? 0 : upper - lower + 1;
}

static char *new_data(size_t bytes) {
  char *data = malloc(bytes ? bytes : 1);
  require(data);
  return data;
}

static void set_strides(array *a) {
  int64_t stride = (int64_t)a->element_bytes;
  for (int k = 0; k < a->rank; k++) {
    a->dimensions[k].stride = stride;
    stride *= a->dimensions[k].extent;
  }
}

static void copy_element(char *to, const char *from, size_t bytes) {
  if (bytes == sizeof(int64_t))
    memcpy(to, from, sizeof(int64_t));
  else if (bytes == sizeof(int32_t))
    memcpy(to, from, sizeof(int32_t));
  else
    memcpy(to, from, bytes);
}

/* Copies between the array and `other`, whose elements are `step` bytes apart. */
static inline __attribute__((always_inline)) void transfer(const array *a, char *other, size_t step,
                                                           bool is_to_array) {
  size_t size = a->element_bytes, count = size ? bytes_of(a) / size : 0;
  int64_t length = a->rank ? a->dimensions[0].extent : 1,
          stride = a->rank ? a->dimensions[0].stride : 0;
  for (int64_t column = 0; count && column < (int64_t)count / length; column++) {
    char *own = a->data;
    for (int64_t k = 1, rest = column; k < a->rank; rest /= a->dimensions[k++].extent)
      own += rest % a->dimensions[k].extent * a->dimensions[k].stride;
    for (int64_t k = 0; k < length; k++, own += stride, other += step)
      copy_element(is_to_array ? own : other, is_to_array ? other : own, size);
  }
}

static char *packed_copy(const array *from) {
  char *data = new_data(bytes_of(from));
  if (is_contiguous(from))
    memcpy(data, from->data, bytes_of(from));
  else
    transfer(from, data, from->element_bytes, false);
  return data;
}

static __attribute__((noinline)) void store(const array *to, const array *from) {
  require(to->data && to->element_bytes == from->element_bytes &&
          (!from->rank || have_one_shape(to, from)));
  if (to->rank == from->rank && is_contiguous(to) && is_contiguous(from)) {
    memmove(to->data, from->data, bytes_of(to));
    return;
  }
  /* The two may overlap. */
  char *data = packed_copy(from);
  transfer(to, data, from->rank ? from->element_bytes : 0, true);
  free(data);
}

static bool can_assign(const array *to, const array *from) {
  return is_plain(to) && is_plain(from) && to->type == from->type && from->data;
}

static __attribute__((noinline)) void reallocate(array *to, const array *from) {
  require(to->rank == from->rank);
  char *data = packed_copy(from);
  free(to->data);
  to->data = data;
  to->element_bytes = from->element_bytes;
  for (int k = 0; k < to->rank; k++)
    set_bounds(&to->dimensions[k], from->dimensions[k].lower,
               from->dimensions[k].lower + from->dimensions[k].extent - 1);
  set_strides(to);
}

void assign(array *to, const array *from, WHERE) __asm__("_FortranAAssign");
void assign(array *to, const array *from, WHERE) {
  require(can_assign(to, from));
  if (to->attribute == ALLOCATABLE && (!to->data || to->element_bytes != from->element_bytes ||
                                       (from->rank && !have_one_shape(to, from))))
    reallocate(to, from);
  else
    store(to, from);
}

bool contiguous(const array *a) __asm__("_FortranAIsContiguous");
bool contiguous(const array *a) { return is_contiguous(a); }

void copy_in(array *temporary, const array *from, WHERE) __asm__("_FortranACopyInAssign");
void copy_in(array *temporary, const array *from, WHERE) {
  require(can_assign(from, from));
  memcpy(temporary, from, sizeof *from);
  temporary->data = NULL;
  temporary->attribute = ALLOCATABLE;
  reallocate(temporary, from);
}

void copy_out(array *to, array *temporary, WHERE) __asm__("_FortranACopyOutAssign");
void copy_out(array *to, array *temporary, WHERE) {
  require(can_assign(to ? to : temporary, temporary));
  if (to)
    store(to, temporary);
  free(temporary->data);
  temporary->data = NULL;
}

void bound(array *a, int index, int64_t lower,
           int64_t upper) __asm__("_FortranAAllocatableSetBounds");
void bound(array *a, int index, int64_t lower, int64_t upper) {
  require(a->attribute == ALLOCATABLE && !a->data && index >= 0 && index < a->rank);
  set_bounds(&a->dimensions[index], lower, upper);
}

int allocate_from(array *a, const array *source,
                  ON_ERROR) __asm__("_FortranAAllocatableAllocateSource");
int allocate_from(array *a, const array *source, ON_ERROR) {
  require(can_assign(a, source) && a->attribute == ALLOCATABLE && !a->data);
  a->data = new_data(bytes_of(a));
  set_strides(a);
  store(a, source);
  return 0;
}

int move(array *to, array *from, UNUSED const void *type, ON_ERROR) __asm__("_FortranAMoveAlloc");
int move(array *to, array *from, UNUSED const void *type, ON_ERROR) {
  require(can_assign(to, from) && to->data != from->data && to->rank == from->rank);
  free(to->data);
  memcpy(to, from, sizeof *from + from->rank * sizeof(dimension));
  from->data = NULL;
  return 0;
}

/* The library's own rounding is kept: it gets a copy, under a name that ir/library.c knows. */
#define NORM(type, kind)                                                                           \
  type library_norm##kind(array *a, const char *file, int line,                                    \
                          int along) __asm__("\1_FortranANorm2_" #kind);                           \
  type norm##kind(const array *a, WHERE, int along) __asm__("_FortranANorm2_" #kind);              \
  type norm##kind(const array *a, WHERE, int along) {                                              \
    require(is_plain(a) && a->rank == 1 && a->element_bytes == sizeof(type) && !along);            \
    array *own = packed_vector(a);                                                                 \
    type result = library_norm##kind(own, NULL, 0, 0);                                             \
    free(own);                                                                                     \
    return result;                                                                                 \
  }

static array *packed_vector(const array *from) {
  size_t header = sizeof(array) + sizeof(dimension);
  array *own = (array *)new_data(header + bytes_of(from));
  memcpy(own, from, header);
  own->data = (char *)own + header;
  own->dimensions[0].stride = (int64_t)from->element_bytes;
  transfer(from, own->data, from->element_bytes, false);
  return own;
}

NORM(float, 4)
NORM(double, 8)

static bool starts_with(const char *text, const char *part, size_t length) {
  size_t at = 0;
  while (at < length && text[at] == part[at])
    at++;
  return at == length;
}

size_t find(const char *text, size_t length, const char *part, size_t size,
            bool back) __asm__("_FortranAIndex1");
size_t find(const char *text, size_t length, const char *part, size_t size, bool back) {
  for (size_t k = 0; k + size <= length; k++) {
    size_t at = back ? length - size - k : k;
    if (starts_with(text + at, part, size))
      return at + 1;
  }
  return 0;
}

static size_t find_member(const char *text, size_t length, const char *set, size_t size, bool back,
                          bool is_member) {
  for (size_t k = 0; k < length; k++) {
    size_t at = back ? length - 1 - k : k;
    if ((memchr(set, text[at], size) != NULL) == is_member)
      return at + 1;
  }
  return 0;
}

size_t scan(const char *text, size_t length, const char *set, size_t size,
            bool back) __asm__("_FortranAScan1");
size_t scan(const char *text, size_t length, const char *set, size_t size, bool back) {
  return find_member(text, length, set, size, back, true);
}

size_t verify(const char *text, size_t length, const char *set, size_t size,
              bool back) __asm__("_FortranAVerify1");
size_t verify(const char *text, size_t length, const char *set, size_t size, bool back) {
  return find_member(text, length, set, size, back, false);
}

/* `bytes` in all, of which blanks fill what the part from `first` to `end` does not. */
static void make_text(array *result, const array *text, size_t first, size_t end, size_t bytes) {
  *result = *text;
  result->attribute = ALLOCATABLE;
  result->element_bytes = bytes;
  result->data = new_data(bytes);
  memcpy(result->data, text->data + first, end - first);
  memset(result->data + end - first, ' ', bytes - (end - first));
}

static bool is_text(const array *a) { return a->type == CHARACTER && !a->rank && !a->extra; }

void trim(array *result, const array *text, WHERE) __asm__("_FortranATrim");
void trim(array *result, const array *text, WHERE) {
  require(is_text(text));
  size_t end = text->element_bytes;
  while (end && text->data[end - 1] == ' ')
    end--;
  make_text(result, text, 0, end, end);
}

void adjust_left(array *result, const array *text, WHERE) __asm__("_FortranAAdjustl");
void adjust_left(array *result, const array *text, WHERE) {
  require(is_text(text));
  size_t first = 0;
  while (first < text->element_bytes && text->data[first] == ' ')
    first++;
  make_text(result, text, first, text->element_bytes, text->element_bytes);
}
