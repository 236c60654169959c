#include "ir/names.h"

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
    if (!ld_is_system_path(path))
      break;
  }
  return place;
}

ld_place ld_place_of(ld_program *program, LLVMValueRef instruction) {
  return ld_place_at(
      program, LLVMIsAInstruction(instruction) ? LLVMInstructionGetDebugLoc(instruction) : NULL);
}

const char *ld_function_name(ld_program *program, LLVMValueRef function) {
  const char *symbol = ld_ir_name(function), *own = symbol + strlen(symbol);
  /* flang's names have their scopes in front, each after a capital letter. */
  if (!strncmp(symbol, "_Q", 2)) {
    while (!isupper((unsigned char)own[-1]))
      own--;
    return ld_format(program->arena, "%s", own);
  }
  char *plain = ld_demangle(symbol);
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

/* If the text up to `at` ends in `name(...)`, where that name ends; else `at`. */
static int skip_arguments(const char *line, int at) {
  int start = at;
  for (int open = line[at] == ')'; open && start > 1;) {
    start--;
    open += (line[start] == ')') - (line[start] == '(');
    if (!open && in_identifier(line[start - 1]))
      return start - 1;
  }
  return at;
}

/* Moves left over spaces, subscripts and the members of an element, to the variable. */
static int skip_subscripts(const char *line, int at) {
  for (int open = 0; at >= 0; at--) {
    at = open ? at : skip_arguments(line, at);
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

static bool is_assignment(const char *line, int at) {
  return !strncmp(line + at, "++", 2) || !strncmp(line + at, "--", 2) ||
         (at > 0 && line[at] == '=' && line[at + 1] != '=' && !strchr("=!<>", line[at - 1]));
}

/* The variable that is assigned at `at`, before it on its line, or else after it. */
static const char *assigned_near(ld_program *program, const char *line, int at) {
  int found = at + (line[at] && line[at + 1] == '=');
  while (found >= 0 && !is_assignment(line, found))
    found--;
  for (int next = at; found < 0 && line[next]; next++)
    found = is_assignment(line, next) ? next : -1;
  if (found >= 0 && line[found] != '=' && in_identifier(line[found + 2]))
    return member_path(program, line, found + 2);
  return member_path(program, line, skip_subscripts(line, found));
}

/* The variable that starts at `at`. A function's name is none, and nor is `for`. */
static const char *starting_at(ld_program *program, const char *line, int at) {
  at += (int)strspn(line + at, "*(& ");
  int end = at;
  while (in_identifier(line[end]))
    end++;
  end += (int)strspn(line + end, " ");
  return line[end] == '(' || !strncmp(line + end, "::", 2) ? NULL : member_path(program, line, at);
}

static const char *name_from_text(ld_program *program, ld_place place, bool assigned) {
  if (!program->describe || !place.column)
    return NULL;
  const char *path = ld_path_in(program->arena, place.directory, place.file);
  const char *line = ld_source_line(program->arena, &program->sources, path, place.line);
  int at = (int)place.column - 1;
  if (!line || at >= (int)strlen(line))
    return NULL;
  const char *name = (assigned ? assigned_near : starting_at)(program, line, at);
  /* What `if (...)` assigns is often on the next line. */
  if (!name && assigned && !strchr(line + at, ';') &&
      (line = ld_source_line(program->arena, &program->sources, path, place.line + 1)))
    name = assigned_near(program, line, 0);
  return name;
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
