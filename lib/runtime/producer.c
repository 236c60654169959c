#include "runtime/producer.h"

#include "runtime/faults.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static ld_producer *producer_of(ld_worker *worker) { return (ld_producer *)worker; }

bool ld_runtime_next_iteration(ld_worker *worker) {
  ld_producer *p = producer_of(worker);
  return p->iterations++ < p->most_iterations && p->count < LD_MOST_TASKS;
}

__attribute__((noinline)) bool ld_runtime_add_task(ld_worker *worker, const void *inputs) {
  ld_producer *p = producer_of(worker);
  ld_pipeline_task task = {.iteration = p->iterations - 1};
  void *kept = ld_take_room(&p->room, p->input_bytes, 0);
  ld_join_ranges(&p->changed);
  if ((worker->lacks_room =
           !kept || !ld_copy_ranges(&p->changed, (ld_pieces){0}, &p->room, true, &task.produced)))
    return false;
  task.inputs = memcpy(kept, inputs, p->input_bytes);
  p->changed.count = 0;
  p->tasks[p->count] = task;
  /* An interruption may end the producer at any instruction. */
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  p->count++;
  return true;
}

static bool can_undo(ld_producer *p, uintptr_t low, uintptr_t high) {
  return low < high && (high <= p->forbidden.low || low >= p->forbidden.high) &&
         !ld_hits_runtime(low, high) && ld_runtime_remember(&p->worker, low, high);
}

__attribute__((noinline)) bool ld_runtime_alter(ld_worker *worker, uintptr_t low, uintptr_t high) {
  ld_producer *p = producer_of(worker);
  return low == high || (low < high && ld_runtime_owns(worker, low, high)) ||
         (can_undo(p, low, high) && ld_add_range(&p->changed, (ld_byte_range){low, high}));
}

__attribute__((noinline)) bool ld_runtime_alter_text(ld_worker *worker, char *to, uint64_t bytes,
                                                     const char *text) {
  return !to ||
         ld_runtime_alter(worker, (uintptr_t)to, (uintptr_t)to + bytes + (text ? strlen(text) : 0));
}

char *ld_runtime_next_token(ld_worker *worker, char *text, const char *delimiters, char **place) {
  char **own = place ? place : &producer_of(worker)->token, *start = text ? text : *own;
  char *end = start + strspn(start, delimiters);
  end += strcspn(end, delimiters);
  if (!ld_runtime_alter_text(worker, (char *)place, sizeof *place, NULL) ||
      !ld_runtime_alter_text(worker, end, *end != 0, NULL))
    ld_runtime_leave(worker);
  return strtok_r(text, delimiters, own);
}

/* Input. A stream is made to read from a buffer of ours, and from no descriptor. The buffer gets
 * what the stream has buffered, and then what follows if it is a regular file. So the descriptor is
 * never read from, and a pipe or a terminal never waited for. */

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

static bool divert(ld_producer *p, ld_lookahead *own, FILE *stream) {
  uint64_t buffered = (uint64_t)(stream->_IO_read_end - stream->_IO_read_ptr);
  uint64_t bytes = larger(STREAM_BYTES, (uint64_t)(p->room.end - p->room.next) / 2);
  char *buffer = ld_take_room(&p->room, bytes, 0);
  if (!buffer || buffered > bytes || !is_ordinary(stream) ||
      !can_undo(p, (uintptr_t)stream, (uintptr_t)(stream + 1)))
    return false;
  struct stat status = {0};
  ld_syscall(SYS_fstat, stream->_fileno, &status);
  *own = (ld_lookahead){stream, stream->_fileno, .limit = buffer + bytes};
  if (S_ISREG(status.st_mode)) {
    own->offset = ld_syscall(SYS_lseek, own->file, 0, SEEK_CUR);
    own->size = own->offset < 0 ? own->offset : status.st_size;
  }
  if (buffered)
    memcpy(buffer, stream->_IO_read_ptr, buffered);
  stream->_flags = (stream->_flags & ~(UNBUFFERED | LINE_BUFFERED)) | _IO_USER_LOCK;
  stream->_fileno = -1;
  stream->_IO_buf_base = stream->_IO_read_base = stream->_IO_read_ptr = buffer;
  stream->_IO_write_base = stream->_IO_write_ptr = stream->_IO_write_end = buffer;
  stream->_IO_read_end = buffer + buffered;
  stream->_IO_buf_end = own->limit;
  return true;
}

static ld_lookahead *lookahead_for(ld_producer *p, FILE *stream) {
  for (ld_lookahead *own = p->streams; own < p->streams + LD_MOST_STREAMS; own++)
    if (own->stream == stream || (!own->stream && divert(p, own, stream)))
      return own;
  return NULL;
}

static uint64_t available(const FILE *stream) {
  return (uint64_t)(stream->_IO_read_end - stream->_IO_read_ptr);
}

/* False if the buffer is too small for those bytes, and the file has more. */
static bool fill(ld_lookahead *own, uint64_t bytes) {
  FILE *stream = own->stream;
  while (available(stream) < bytes && own->offset < own->size) {
    uint64_t room = (uint64_t)(own->limit - stream->_IO_read_end);
    long got =
        ld_syscall(SYS_pread64, own->file, stream->_IO_read_end,
                   smaller(larger(bytes - available(stream), LEAST_READ), room), own->offset);
    if (got <= 0)
      return false;
    stream->_IO_read_end += got;
    own->offset += got;
  }
  return true;
}

__attribute__((noinline)) bool ld_runtime_look_ahead(ld_worker *worker, void *stream,
                                                     uint64_t bytes) {
  ld_lookahead *own = lookahead_for(producer_of(worker), stream ? stream : stdin);
  return own && fill(own, bytes);
}

/* With its delimiter, but at most `most`; UINT64_MAX if it cannot be known. */
static uint64_t length_of_line(ld_worker *worker, FILE *stream, uint64_t most, int delimiter) {
  for (uint64_t wanted = 1; ld_runtime_look_ahead(worker, stream, wanted);) {
    uint64_t seen = smaller(available(stream), most);
    const char *end = memchr(stream->_IO_read_ptr, delimiter, seen);
    if (end || seen == most || seen < wanted)
      return end ? (uint64_t)(end + 1 - stream->_IO_read_ptr) : seen;
    wanted = seen + 1;
  }
  return UINT64_MAX;
}

__attribute__((noinline)) bool ld_runtime_fits_line(ld_worker *worker, void *stream, char *to,
                                                    uint64_t room) {
  uint64_t length = length_of_line(worker, stream, room, '\n');
  return length != UINT64_MAX && ld_runtime_alter_text(worker, to, smaller(length + 1, room), NULL);
}

/* getdelim must not allocate. */
__attribute__((noinline)) bool ld_runtime_holds_line(ld_worker *worker, void *stream, char **to,
                                                     const uint64_t *room, uint64_t delimiter) {
  uint64_t length = length_of_line(worker, stream, *room, (int)delimiter);
  return *to && length < *room && ld_runtime_alter_text(worker, *to, length + 1, NULL);
}
