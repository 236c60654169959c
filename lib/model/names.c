#include "model/names.h"

#include "support/source.h"

#include <ctype.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

static const char *copy(ld_program *program, const char *text, size_t length) {
  return ld_format(program->arena, "%.*s", (int)length, length ? text : "");
}

ld_place ld_place_at(ld_program *program, LLVMMetadataRef location) {
  ld_place place = {.file = "", .directory = ""};
  for (; location; location = LLVMDILocationGetInlinedAt(location)) {
    LLVMMetadataRef file = LLVMDIScopeGetFile(LLVMDILocationGetScope(location));
    if (!file)
      continue;
    unsigned length;
    const char *text = LLVMDIFileGetFilename(file, &length);
    place.file = copy(program, text, length);
    text = LLVMDIFileGetDirectory(file, &length);
    place.directory = copy(program, text, length);
    place.line = LLVMDILocationGetLine(location);
    place.column = LLVMDILocationGetColumn(location);
    place.location = location;
    const char *path = ld_path_in(program->arena, place.directory, place.file);
    if (!strstr(path, "/include/c++/") && !strstr(path, "/usr/include/") &&
        !strstr(path, "/lib/clang/"))
      break;
  }
  return place;
}

ld_place ld_place_of(ld_program *program, LLVMValueRef instruction) {
  return ld_place_at(
      program, LLVMIsAInstruction(instruction) ? LLVMInstructionGetDebugLoc(instruction) : NULL);
}

const char *ld_function_name(ld_program *program, LLVMValueRef function) {
  char *plain = ld_demangle(ld_ir_name(function));
  const char *name = ld_format(program->arena, "%s", plain ? plain : "");
  free(plain);
  return name;
}

static const char *debug_name(ld_program *program, LLVMValueRef value) {
  size_t length;
  const char *name = ld_variable_name(value, &length);
  /* Names with two underscores are the library's or the compiler's, as in a range-for. */
  if (name && !(length > 1 && name[0] == '_' && name[1] == '_'))
    return copy(program, name, length);
  return LLVMIsAGlobalValue(value) && *ld_ir_name(value) ? ld_function_name(program, value) : NULL;
}

const char *ld_name_of(ld_program *program, LLVMValueRef value) {
  const char *name = debug_name(program, value);
  if (name)
    return name;
  name = ld_ir_name(value);
  size_t length = strcspn(name, ".");
  return length ? copy(program, name, length) : NULL;
}

static bool in_identifier(char c) { return isalnum((unsigned char)c) || c == '_' || (c & 0x80); }

/* The whole of `a.b->c` around the identifier at `at`. */
static const char *member_path(ld_program *program, const char *line, int at) {
  if (at < 0 || !in_identifier(line[at]))
    return NULL;
  int start = at, end = at;
  for (;; start -= line[start - 1] == '.' ? 1 : 2) {
    while (start > 0 && in_identifier(line[start - 1]))
      start--;
    if (!(start > 1 && line[start - 1] == '.' && in_identifier(line[start - 2])) &&
        !(start > 2 && !strncmp(line + start - 2, "->", 2) && in_identifier(line[start - 3])))
      break;
  }
  for (;; end += line[end] == '.' ? 1 : 2) {
    while (in_identifier(line[end]))
      end++;
    if (line[end] != '.' && strncmp(line + end, "->", 2) != 0)
      break;
  }
  return isdigit((unsigned char)line[start]) ? NULL
                                             : copy(program, line + start, (size_t)(end - start));
}

/* Moves left over spaces, subscripts and the members of an element, to the variable. */
static int skip_subscripts(const char *line, int at) {
  for (int open = 0; at >= 0; at--) {
    open += (line[at] == ']') - (line[at] == '[');
    if (open || !in_identifier(line[at]))
      continue;
    int start = at;
    while (start > 0 && in_identifier(line[start - 1]))
      start--;
    if (start < 2 || strncmp(line + start - 2, "].", 2) != 0)
      break;
    at = start;
  }
  return at;
}

/* The position of the assignment or increment at or before `at`; -1 if there is none. */
static int assignment_before(const char *line, int at) {
  if (line[at + 1] == '=' || !strncmp(line + at, "++", 2) || !strncmp(line + at, "--", 2))
    return at;
  for (; at > 0; at--)
    if (line[at] == '=' && line[at + 1] != '=' && !strchr("=!<>", line[at - 1]))
      return at;
  return -1;
}

static const char *name_from_text(ld_program *program, ld_place place, bool assigned) {
  if (!program->describe || !place.column)
    return NULL;
  const char *line =
      ld_source_line(program->arena, &program->sources,
                     ld_path_in(program->arena, place.directory, place.file), place.line);
  int at = (int)place.column - 1;
  if (!line || at >= (int)strlen(line))
    return NULL;
  if (assigned && !in_identifier(line[at]))
    at = assignment_before(line, at);
  else
    at += (int)strspn(line + at, "*(& ");
  return member_path(program, line, at < 0 ? at : skip_subscripts(line, at));
}

const char *ld_name_in_source(ld_program *program, LLVMValueRef value, ld_place place,
                              bool assigned) {
  const char *name = value ? debug_name(program, value) : NULL;
  if (!name && value && LLVMIsAArgument(value))
    name = ld_name_of(program, value);
  if (!name)
    name = name_from_text(program, place, assigned);
  return !name && value ? ld_name_of(program, value) : name;
}
