/* Output that a chunk puts off. That is right for a stream which runs no code of the program's,
 * writes to none of its memory, and throws nothing. */
#include "runtime/streams.h"

#include "runtime/batches.h"
#include "runtime/system.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define OF_IOS(name) __asm__("_ZNKSt9basic_iosIcSt11char_traitsIcEE" name)
__attribute__((weak)) void *buffer_of(const void *ios) OF_IOS("5rdbufEv");
__attribute__((weak)) void *tie_of(const void *ios) OF_IOS("3tieEv");
__attribute__((weak)) int exceptions_of(const void *ios) OF_IOS("10exceptionsEv");
__attribute__((weak)) char widen(const void *ios, char c) OF_IOS("5widenEc");

__attribute__((weak)) const void *const *classic_locale(void) __asm__("_ZNSt6locale7classicEv");
enum { PLACE_OF_LOCALE = 208 }; /* In libstdc++'s std::ios_base. */

/* Entries before a table of virtual functions, in the Itanium C++ ABI. */
enum { TYPE_INFO = -1, VIRTUAL_BASE = -3, LONGEST_TIE = 3 };

bool ld_runtime_is_plain_file(ld_worker *worker, const void *stream) {
  (void)worker;
  return (stream ? (const FILE *)stream : stdout)->_fileno >= 0;
}

bool ld_handles_write_errors(void) {
  return ld_disposition_of(SIGPIPE).handler > (uintptr_t)SIG_IGN ||
         ld_disposition_of(SIGXFSZ).handler > (uintptr_t)SIG_IGN;
}

uint64_t ld_runtime_take_errno(void) {
  int error = errno;
  errno = 0;
  return (uint64_t)error;
}

void ld_runtime_give_errno(uint64_t error) {
  if (error)
    errno = (int)error;
}

bool ld_runtime_has_global_locale(void) { return uselocale((locale_t)0) == LC_GLOBAL_LOCALE; }

static const intptr_t *table_of(const void *object) { return *(const intptr_t *const *)object; }

static const void *ios_of(const char *stream) { return stream + table_of(stream)[VIRTUAL_BASE]; }

const void *ld_buffer_of_stream(const void *stream) {
  return buffer_of ? buffer_of(ios_of(stream)) : NULL;
}

__attribute__((noinline)) ld_buffer_kind ld_kind_of_buffer(const void *buffer) {
  const char *name = ((const char *const *)table_of(buffer)[TYPE_INFO])[1];
  if (!strcmp(name, "St13basic_filebufIcSt11char_traitsIcEE") ||
      !strcmp(name, "N9__gnu_cxx13stdio_filebufIcSt11char_traitsIcEEE"))
    return LD_FILE_BUFFER;
  if (!strcmp(name, "N9__gnu_cxx18stdio_sync_filebufIcSt11char_traitsIcEEE"))
    return LD_STDIO_BUFFER;
  return strcmp(name, "NSt7__cxx1115basic_stringbufIcSt11char_traitsIcESaIcEEE") ? LD_OTHER_BUFFER
                                                                                 : LD_STRING_BUFFER;
}

static bool is_plain_buffer(const void *buffer) {
  ld_buffer_kind kind = ld_kind_of_buffer(buffer);
  return kind == LD_FILE_BUFFER || kind == LD_STDIO_BUFFER;
}

static __attribute__((noinline)) bool is_plain(const char *stream, int fuel) {
  const void *ios = ios_of(stream);
  if (!buffer_of || !tie_of || !exceptions_of || !widen || !fuel || exceptions_of(ios) ||
      !buffer_of(ios) || !is_plain_buffer(buffer_of(ios)) || !classic_locale ||
      *(const void *const *)((const char *)ios + PLACE_OF_LOCALE) != *classic_locale())
    return false;
  /* The first std::endl would otherwise be a side exit, for the table that this sets up. */
  widen(ios, '\n');
  return !tie_of(ios) || is_plain(tie_of(ios), fuel - 1);
}

bool ld_runtime_is_plain_ostream(ld_worker *worker, const void *stream) {
  if (stream != worker->plain_stream && !is_plain(stream, LONGEST_TIE))
    return false;
  worker->plain_stream = stream;
  return true;
}

/* Copies go from the end of the log downwards. */
__attribute__((noinline)) const void *ld_runtime_keep_bytes(ld_worker *worker, const void *from,
                                                            uint64_t bytes) {
  ld_worker_head *head = &worker->head;
  if ((worker->lacks_room = bytes > (uint64_t)(head->records_limit - head->records_end)))
    return NULL;
  return memcpy(head->records_limit -= bytes, from, bytes);
}

const void *ld_runtime_keep_string(ld_worker *worker, const char *text) {
  return text ? ld_runtime_keep_bytes(worker, text, strlen(text) + 1) : NULL;
}
