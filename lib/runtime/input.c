/* A producer's input. A stream is made to read from a buffer of ours, and from no descriptor. The
 * buffer gets what the stream has buffered, and then what follows if it is a regular file. So the
 * descriptor is never read from, and a pipe or a terminal never waited for. */
#include "runtime/producer.h"
#include "runtime/streams.h"
#include "runtime/system.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* From glibc's libio.h, which calls them part of its ABI. */
enum {
  UNBUFFERED = 0x2,
  NO_READS = 0x4,
  IN_BACKUP = 0x100,
  LINE_BUFFERED = 0x200,
  PUTTING = 0x800
};

enum { STREAM_BYTES = 1 << 20, LEAST_READ = 1 << 15 };

extern __attribute__((weak)) const char file_functions[] __asm__("_IO_file_jumps");

/* The table of a stream's functions follows it. */
static bool is_ordinary(const FILE *stream) {
  return *(const char *const *)(stream + 1) == file_functions && stream->_fileno >= 0 &&
         stream->_mode <= 0 && !(stream->_flags & (NO_READS | IN_BACKUP | PUTTING)) &&
         !stream->_IO_save_base;
}

/* `file` is -1 if nothing follows what is buffered. */
static bool take_over(ld_producer *p, ld_lookahead *own, const void *stream, int file,
                      char *const *unread) {
  uint64_t buffered = (uint64_t)(unread[1] - unread[0]);
  uint64_t bytes = larger(STREAM_BYTES, (uint64_t)(p->room.end - p->room.next) / 2);
  if (file < 0) {
    *own = (ld_lookahead){stream, own->own, .own = {unread[0], unread[1]}};
    return true;
  }
  char *buffer = ld_take_room(&p->room, bytes, 0);
  if (!buffer || buffered > bytes)
    return false;
  struct stat status = {0};
  ld_syscall(SYS_fstat, file, &status);
  *own =
      (ld_lookahead){stream, own->own, {buffer, buffer + buffered}, file, .limit = buffer + bytes};
  if (S_ISREG(status.st_mode)) {
    own->offset = ld_syscall(SYS_lseek, file, 0, SEEK_CUR);
    own->size = own->offset < 0 ? own->offset : status.st_size;
  }
  if (buffered)
    memcpy(buffer, unread[0], buffered);
  return true;
}

static bool divert(ld_producer *p, ld_lookahead *own, FILE *stream) {
  _Static_assert(offsetof(FILE, _IO_read_end) == offsetof(FILE, _IO_read_ptr) + sizeof(char *),
                 "they are used as a pair");
  if (!is_ordinary(stream) || !ld_can_undo(p, (uintptr_t)stream, (uintptr_t)(stream + 1)) ||
      !take_over(p, own, stream, stream->_fileno, &stream->_IO_read_ptr))
    return false;
  char *buffer = own->own[0];
  stream->_flags = (stream->_flags & ~(UNBUFFERED | LINE_BUFFERED)) | _IO_USER_LOCK;
  stream->_fileno = -1;
  stream->_IO_buf_base = stream->_IO_read_base = stream->_IO_read_ptr = buffer;
  stream->_IO_write_base = stream->_IO_write_ptr = stream->_IO_write_end = buffer;
  stream->_IO_read_end = own->own[1];
  stream->_IO_buf_end = own->limit;
  own->unread = &stream->_IO_read_ptr;
  return true;
}

/* Its own, or else a free one; NULL if there is neither. */
static ld_lookahead *slot_for(ld_producer *p, const void *stream) {
  for (ld_lookahead *own = p->streams; own < p->streams + LD_MOST_STREAMS; own++)
    if (own->stream == stream || !own->stream)
      return own;
  return NULL;
}

static ld_lookahead *lookahead_for(ld_worker *worker, FILE *stream) {
  ld_lookahead *own = slot_for(producer_of(worker), stream);
  return own && (own->stream || divert(producer_of(worker), own, stream)) ? own : NULL;
}

static uint64_t available(const ld_lookahead *own) {
  return (uint64_t)(own->unread[1] - own->unread[0]);
}

/* False if the buffer is too small for those bytes, and the file has more. */
static bool fill(ld_lookahead *own, uint64_t bytes) {
  while (own && available(own) < bytes && own->offset < own->size) {
    uint64_t room = (uint64_t)(own->limit - own->unread[1]);
    long got = ld_syscall(SYS_pread64, own->file, own->unread[1],
                          smaller(larger(bytes - available(own), LEAST_READ), room), own->offset);
    if (got <= 0)
      return false;
    own->unread[1] += got;
    own->offset += got;
  }
  return own;
}

__attribute__((noinline)) bool ld_runtime_look_ahead(ld_worker *worker, void *stream,
                                                     uint64_t bytes) {
  return fill(lookahead_for(worker, stream ? stream : stdin), bytes);
}

/* With its delimiter, but at most `most`; UINT64_MAX if it cannot be known. */
static uint64_t length_of_line(ld_lookahead *own, uint64_t most, int delimiter) {
  for (uint64_t wanted = 1; fill(own, wanted);) {
    uint64_t seen = smaller(available(own), most);
    const char *end = seen ? memchr(own->unread[0], delimiter, seen) : NULL;
    if (end || seen == most || seen < wanted)
      return end ? (uint64_t)(end + 1 - own->unread[0]) : seen;
    wanted = seen + 1;
  }
  return UINT64_MAX;
}

__attribute__((noinline)) bool ld_runtime_fits_line(ld_worker *worker, void *stream, char *to,
                                                    uint64_t room) {
  uint64_t length = length_of_line(lookahead_for(worker, stream), room, '\n');
  return length != UINT64_MAX && ld_runtime_alter_text(worker, to, smaller(length + 1, room), NULL);
}

/* getdelim must not allocate. */
__attribute__((noinline)) bool ld_runtime_holds_line(ld_worker *worker, void *stream, char **to,
                                                     const uint64_t *room, uint64_t delimiter) {
  uint64_t length = length_of_line(lookahead_for(worker, stream), *room, (int)delimiter);
  return *to && length < *room && ld_runtime_alter_text(worker, *to, length + 1, NULL);
}

/* As libstdc++ lays them out. If that is wrong, so are the predictions, and nothing else. */
typedef struct {
  const void *table;
  char *start, *unread[2], *output[3];
  const void *locale;
  union {
    FILE *synchronized;
    struct {
      pthread_mutex_t lock;
      FILE *file;
    };
  };
} cxx_buffer;

typedef struct {
  char *text;
  uint64_t length;
  union {
    uint64_t capacity;
    char local[16];
  };
} cxx_string;

static ld_lookahead *lookahead_of_buffer(ld_worker *worker, const cxx_buffer *buffer) {
  ld_lookahead *own = slot_for(producer_of(worker), buffer);
  if (!own || !buffer || own->stream)
    return buffer ? own : NULL;
  ld_buffer_kind kind = ld_kind_of_buffer(buffer);
  if (kind == LD_STDIO_BUFFER)
    return lookahead_for(worker, buffer->synchronized);
  int file = kind == LD_FILE_BUFFER && buffer->file ? buffer->file->_fileno : -1;
  return kind != LD_OTHER_BUFFER &&
                 take_over(producer_of(worker), own, buffer, file, buffer->unread)
             ? own
             : NULL;
}

/* The string must not grow. */
void *ld_runtime_next_line(ld_worker *worker, void *stream, void *string, uint64_t delimiter) {
  cxx_string *to = string;
  ld_lookahead *own = lookahead_of_buffer(worker, ld_buffer_of_stream(stream));
  uint64_t room = to->text == to->local ? sizeof to->local : to->capacity + 1;
  uint64_t length = length_of_line(own, room, (int)delimiter);
  if (!length || length == UINT64_MAX || own->unread[0][length - 1] != (char)delimiter ||
      !ld_runtime_alter_text(worker, to->text, length, NULL) ||
      !ld_runtime_alter_text(worker, (char *)&to->length, sizeof to->length, NULL))
    ld_runtime_leave(worker);
  to->length = length - 1;
  memcpy(to->text, own->unread[0], to->length);
  to->text[to->length] = 0;
  own->unread[0] += length;
  return stream;
}
