/* LLVM's JSON writer and parser, for C. */
#ifndef LD_BRIDGE_JSON_H
#define LD_BRIDGE_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ld_json_writer ld_json_writer;

ld_json_writer *ld_json_start(void);
/* Disposes of the writer and returns its text, which the caller frees. */
char *ld_json_finish(ld_json_writer *writer);

/* `key` names a member of an object, and is NULL elsewhere. */
void ld_json_open_object(ld_json_writer *writer, const char *key);
void ld_json_open_array(ld_json_writer *writer, const char *key);
void ld_json_close(ld_json_writer *writer);
/* A NULL `text` writes null. Bytes that are not UTF-8 are replaced. */
void ld_json_string(ld_json_writer *writer, const char *key, const char *text);
void ld_json_integer(ld_json_writer *writer, const char *key, int64_t value);
void ld_json_boolean(ld_json_writer *writer, const char *key, bool value);

typedef struct ld_json ld_json;

/* On failure, these return NULL and a message that the caller frees. */
ld_json *ld_json_read(const char *path, char **error, bool *is_readable);
ld_json *ld_json_parse(const char *text, size_t length, char **error);
void ld_json_dispose(ld_json *document);

/* These accept NULL, and answer NULL, 0 or -1 for a value of another type. */
const ld_json *ld_json_member(const ld_json *object, const char *key);
int ld_json_length(const ld_json *array);
const ld_json *ld_json_element(const ld_json *array, int index);
const char *ld_json_text(const ld_json *string, size_t *length);
int64_t ld_json_number(const ld_json *number);
bool ld_json_is_true(const ld_json *boolean);
/* Negative unless it is a whole number that is not. */
int64_t ld_json_count(const ld_json *number);

/* With U+FFFD for bytes that are not UTF-8. The caller frees the result. */
char *ld_valid_utf8(const char *text);

/* Splits a command as a POSIX shell would, without expanding anything. */
void ld_split_command(const char *command, void (*add)(void *state, const char *word), void *state);

#ifdef __cplusplus
}
#endif

#endif
