#include "ir/names.h"

#include "support/source.h"

#include <ctype.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

const char *ld_written_in(ld_program *program, ld_place place) {
  char *name = place.location ? ld_function_at(place.location) : NULL;
  char *own = name ? ld_format(program->arena, "%s", name) : NULL;
  free(name);
  /* flang has a main program's name in capitals, and all others in small letters. */
  for (char *at = own && ld_is_fortran(program) ? own : NULL; at && *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return own;
}

bool ld_is_fortran(const ld_program *program) {
  LLVMModuleRef module = LLVMGetGlobalParent(program->original);
  LLVMValueRef node, text;
  if (LLVMGetNamedMetadataNumOperands(module, "llvm.ident") != 1)
    return !strncmp(ld_ir_name(program->original), "_Q", 2);
  LLVMGetNamedMetadataOperands(module, "llvm.ident", &node);
  if (LLVMGetMDNodeNumOperands(node) != 1)
    return false;
  LLVMGetMDNodeOperands(node, &text);
  unsigned length;
  const char *producer = text ? LLVMGetMDString(text, &length) : NULL;
  return producer && memmem(producer, length, "flang", strlen("flang"));
}

static const char *debug_name(ld_program *program, LLVMValueRef value) {
  size_t length;
  const char *name = ld_variable_name(value, &length);
  /* Names with two underscores are the library's or the compiler's, as in a range-for. */
  if (name && !(length > 1 && name[0] == '_' && name[1] == '_'))
    return copy(program, name, length);
  return LLVMIsAGlobalValue(value) && *ld_ir_name(value) ? ld_function_name(program, value) : NULL;
}

static bool is_made_up(const char *name) {
  static const char *const stems[] = {"indvars.", "indvar.", "store_forwarded", "storemerge",
                                      "__",       "cond.",   "retval.",         "ref.tmp",
                                      "agg.tmp",  "scevgep"};
  for (int k = 0; k < LD_COUNT(stems); k++)
    if (!strncmp(name, stems[k], strlen(stems[k])))
      return true;
  return false;
}

const char *ld_name_of(ld_program *program, LLVMValueRef value) {
  const char *name = debug_name(program, value);
  if (name)
    return name;
  /* The names of other instructions are the compiler's, as `conv` and `add` are. */
  if (LLVMIsAInstruction(value) && LLVMInstructionGetDebugLoc(value) && !LLVMIsAPHINode(value) &&
      !LLVMIsAAllocaInst(value))
    return NULL;
  name = ld_ir_name(value);
  if (is_made_up(name))
    return NULL;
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

static const char *operator_text(LLVMOpcode opcode) {
  static const char *const texts[] = {
      [LLVMAdd] = "+",  [LLVMSub] = "-",  [LLVMMul] = "*",  [LLVMSDiv] = "/",  [LLVMUDiv] = "/",
      [LLVMSRem] = "%", [LLVMURem] = "%", [LLVMShl] = "<<", [LLVMLShr] = ">>", [LLVMAShr] = ">>",
      [LLVMAnd] = "&",  [LLVMOr] = "|",   [LLVMXor] = "^"};
  return (int)opcode < LD_COUNT(texts) ? texts[opcode] : NULL;
}

static const char *expression_text(ld_program *program, LLVMValueRef value, int fuel);

/* A load that has been moved out of a loop has lost its place. */
static const char *loaded_text(ld_program *program, LLVMValueRef load, int fuel) {
  const char *name = name_from_text(program, ld_place_of(program, load), false);
  LLVMValueRef address = LLVMGetOperand(load, 0);
  int64_t offset = LLVMIsAGetElementPtrInst(address) ? ld_field_offset(address) : -1;
  const char *holder =
      name ? NULL
           : expression_text(program, offset < 0 ? address : LLVMGetOperand(address, 0), fuel);
  if (!holder || (offset < 0 && LLVMIsAGlobalVariable(address)))
    return name ? name : holder;
  return ld_format(program->arena, "(the field at byte %d of %s)", offset < 0 ? 0 : (int)offset,
                   holder);
}

static const char *expression_text(ld_program *program, LLVMValueRef value, int fuel) {
  if (LLVMIsAConstantInt(value) && LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= 64)
    return ld_format(program->arena, "%lld", LLVMConstIntGetSExtValue(value));
  const char *name = ld_name_of(program, value);
  if (name || !fuel || !LLVMIsAInstruction(value))
    return name;
  if (LLVMIsACastInst(value) || LLVMIsAFreezeInst(value) ||
      (LLVMIsAPHINode(value) && LLVMCountIncoming(value) == 1))
    return expression_text(program, LLVMGetOperand(value, 0), fuel - 1);
  if (LLVMIsALoadInst(value))
    return loaded_text(program, value, fuel - 1);
  const char *infix = operator_text(LLVMGetInstructionOpcode(value));
  const char *prefix = ld_is_intrinsic(value, "smax") || ld_is_intrinsic(value, "umax")   ? "max"
                       : ld_is_intrinsic(value, "smin") || ld_is_intrinsic(value, "umin") ? "min"
                                                                                          : NULL;
  const char *left =
      infix || prefix ? expression_text(program, LLVMGetOperand(value, 0), fuel - 1) : NULL;
  const char *right = left ? expression_text(program, LLVMGetOperand(value, 1), fuel - 1) : NULL;
  return !right  ? NULL
         : infix ? ld_format(program->arena, "(%s %s %s)", left, infix, right)
                 : ld_format(program->arena, "%s(%s, %s)", prefix, left, right);
}

const char *ld_expression_text(ld_program *program, LLVMValueRef value, int number) {
  enum { DEEPEST = 4 };
  if (!LLVMGetSubprogram(program->original))
    return ld_format(program->arena, "value%d", number);
  const char *text = expression_text(program, value, DEEPEST);
  unsigned line = text ? 0 : ld_place_of(program, value).line;
  return text   ? text
         : line ? ld_format(program->arena, "(temporary %d, from line %u)", number, line)
                : ld_format(program->arena, "(temporary %d)", number);
}

const char *ld_argument_name(ld_program *program, LLVMValueRef argument, unsigned number) {
  size_t length;
  const char *reserved = ld_variable_name(argument, &length);
  return reserved ? copy(program, reserved, length)
                  : ld_format(program->arena, "argument%u", number);
}

const char *ld_called_name(ld_program *program, LLVMValueRef call) {
  static const char *const substitutes[] = {"puts", "putchar", "fputs", "fputc", "fwrite"};
  const char *name = ld_function_name(program, ld_callee_of(call));
  for (int k = 0; program->describe && k < LD_COUNT(substitutes); k++) {
    if (strcmp(name, substitutes[k]) != 0)
      continue;
    ld_place place = ld_place_of(program, call);
    const char *path = ld_path_in(program->arena, place.directory, place.file);
    const char *line =
        place.column ? ld_source_line(program->arena, &program->sources, path, place.line) : NULL;
    const char *written = line && place.column <= strlen(line)
                              ? member_path(program, line, (int)place.column - 1)
                              : NULL;
    if (written && strstr(written, "printf"))
      return written;
  }
  return name;
}

/* The first call of one of Fortran's reducing intrinsics in `text`, with its arguments. */
static const char *reduction_in(ld_program *program, const char *text) {
  static const char *const intrinsics[] = {"sum(",    "dot_product(", "product(", "maxval(",
                                           "minval(", "maxloc(",      "minloc(",  "count(",
                                           "any(",    "all(",         "norm2(",   "matmul("};
  for (const char *at = text; *at && *at != '!'; at++)
    for (int k = 0; k < LD_COUNT(intrinsics) && (at == text || !in_identifier(at[-1])); k++) {
      size_t length = strlen(intrinsics[k]);
      if (strncasecmp(at, intrinsics[k], length) != 0)
        continue;
      for (int open = 1; open && at[length]; length++)
        open += (at[length] == '(') - (at[length] == ')');
      return copy(program, at, length);
    }
  return NULL;
}

/* The loop of an intrinsic is placed in the statement that has it. */
static const char *intrinsic_at(ld_program *program, ld_ir_loop *loop, ld_place written) {
  if (!program->describe || !written.column || !ld_is_fortran(program) ||
      ld_place_at(program, ld_ir_loop_location(loop)).line != written.line)
    return NULL;
  const char *path = ld_path_in(program->arena, written.directory, written.file);
  const char *line = ld_source_line(program->arena, &program->sources, path, written.line);
  if (!line || written.column > strlen(line) || !strncasecmp(line + strspn(line, " \t"), "do ", 3))
    return NULL;
  const char *found = reduction_in(program, line + written.column - 1);
  return found ? found : reduction_in(program, line);
}

/* The variable that gets the value, perhaps after the loop. */
static const char *receiver_of(ld_program *program, LLVMValueRef value, int fuel) {
  const char *name = debug_name(program, value);
  if (name || !fuel || !LLVMIsAInstruction(value))
    return name;
  LD_EACH_USER (user, value)
    if (!name && LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == value)
      name = debug_name(program, LLVMGetOperand(user, 1));
    else if (!name && LLVMIsAPHINode(user))
      name = receiver_of(program, user, fuel - 1);
  return name;
}

const char *ld_carried_name(ld_program *program, ld_ir_loop *loop, LLVMValueRef phi,
                            ld_place written) {
  const char *name = debug_name(program, phi);
  if (!name)
    name = intrinsic_at(program, loop, written);
  if (!name)
    name = ld_name_in_source(program, phi, written, true);
  LLVMValueRef next = name ? NULL : ld_incoming(phi, ld_ir_loop_latch(loop));
  if (next && program->describe)
    name = receiver_of(program, next, 2);
  return name ? name : "(a temporary)";
}

/* The constant that the loop adds to the phi, or 0. */
static int64_t step_of(ld_ir_loop *loop, LLVMValueRef phi) {
  LLVMValueRef next = ld_incoming(phi, ld_ir_loop_latch(loop));
  bool is_sum = next && ld_opcode(next) == LLVMAdd && LLVMGetOperand(next, 0) == phi &&
                LLVMIsAConstantInt(LLVMGetOperand(next, 1)) &&
                LLVMGetIntTypeWidth(LLVMTypeOf(next)) <= 64;
  return is_sum ? LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1)) : 0;
}

static ld_counter_name counter_by(ld_program *program, ld_ir_loop *loop, LLVMValueRef phi) {
  enum { FAR = 1 << 20 };
  int64_t step = step_of(loop, phi);
  if (!step || step < -FAR || step > FAR)
    return (ld_counter_name){0};
  const char *name = debug_name(program, phi);
  /* flang counts down beside the variable. */
  if (!name && !ld_is_fortran(program))
    name = name_from_text(program, ld_place_of(program, ld_incoming(phi, ld_ir_loop_latch(loop))),
                          true);
  if (!name)
    return (ld_counter_name){0};
  LLVMValueRef start = ld_incoming(phi, ld_ir_loop_entering(loop));
  if (step == 1 && LLVMIsAConstantInt(start) && LLVMConstIntGetSExtValue(start) > -FAR &&
      LLVMConstIntGetSExtValue(start) < FAR)
    return (ld_counter_name){name, name, LLVMConstIntGetSExtValue(start)};
  const char *from = expression_text(program, start, 3);
  if (!from)
    return (ld_counter_name){name, ld_format(program->arena, "(the iteration of %s)", name)};
  const char *text =
      step > 0 && LLVMIsAConstant(start) && LLVMIsNull(start)
          ? name
          : ld_format(program->arena, "(%s - %s)", step > 0 ? name : from, step > 0 ? from : name);
  return (ld_counter_name){
      name, llabs(step) == 1 ? text : ld_format(program->arena, "(%s / %lld)", text, llabs(step))};
}

/* Does the test at the loop's end compare the phi, or its next value? */
static bool is_tested(ld_ir_loop *loop, LLVMValueRef phi) {
  LLVMValueRef test = ld_latch_test(loop);
  return test && (LLVMGetOperand(test, 0) == phi ||
                  LLVMGetOperand(test, 0) == ld_incoming(phi, ld_ir_loop_latch(loop)));
}

ld_counter_name ld_name_counter(ld_program *program, ld_ir_loop *loop) {
  ld_counter_name name = {0};
  unsigned line = ld_place_at(program, ld_ir_loop_location(loop)).line;
  LD_EACH_PHI (phi, ld_ir_loop_header(loop))
    if (line && !name.variable && ld_ir_loop_latch(loop) && ld_ir_loop_entering(loop))
      name = counter_by(program, loop, phi);
  LD_EACH_PHI (phi, ld_ir_loop_header(loop)) {
    const char *own =
        line && !name.variable && is_tested(loop, phi) ? debug_name(program, phi) : NULL;
    if (own)
      name = (ld_counter_name){own, ld_format(program->arena, "(the iteration of %s)", own)};
  }
  if (line && !name.variable)
    name.variable = name.text = ld_format(program->arena, "(the iteration at line %u, depth %d)",
                                          line, ld_ir_loop_depth(loop));
  return name;
}

bool ld_is_same_place(ld_place a, ld_place b) {
  return a.location && b.location && a.line == b.line && a.column == b.column &&
         LLVMDILocationGetScope(a.location) == LLVMDILocationGetScope(b.location) &&
         LLVMDILocationGetInlinedAt(a.location) == LLVMDILocationGetInlinedAt(b.location);
}
