/* The streams of libstdc++. */
#ifndef LD_RUNTIME_STREAMS_H
#define LD_RUNTIME_STREAMS_H

typedef enum { LD_OTHER_BUFFER, LD_FILE_BUFFER, LD_STDIO_BUFFER, LD_STRING_BUFFER } ld_buffer_kind;

/* Of a std::istream or std::ostream; NULL if it has none. */
const void *ld_buffer_of_stream(const void *stream);
ld_buffer_kind ld_kind_of_buffer(const void *buffer);

#endif
