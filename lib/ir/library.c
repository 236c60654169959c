#include "ir/library.h"

#include "ir/pragmas.h"

#include <stdlib.h>
#include <string.h>

#define OSTREAM .stream = 1, .channel = LD_TO_OSTREAM
#define END_POINTER .input = LD_FILLS, .data = 2, .state = sizeof(char *)
#define STATEMENT .stream = 1, .channel = LD_TO_STATEMENT

enum { MOST_FIELDS = 48 };

static const ld_libcall LISTINGS[] = {
    {"malloc", LD_ALLOCATES, .size = 1},
    {"calloc", LD_ALLOCATES, .size = 2, .count = 1, .clears = true},
    {"realloc", LD_ALLOCATES, .data = 1, .size = 2},
    {"aligned_alloc", LD_ALLOCATES, .size = 2, .alignment = 1},
    {"_Znwm", LD_ALLOCATES, .size = 1},
    {"_Znam", LD_ALLOCATES, .size = 1},
    {"_ZnwmSt11align_val_t", LD_ALLOCATES, .size = 1, .alignment = 2},
    {"_ZnamSt11align_val_t", LD_ALLOCATES, .size = 1, .alignment = 2},
    {"_ZnwmRKSt9nothrow_t", LD_ALLOCATES, .size = 1},
    {"_ZnamRKSt9nothrow_t", LD_ALLOCATES, .size = 1},
    {"free", LD_FREES, .data = 1},
    {"_ZdlPv*", LD_FREES, .data = 1},
    {"_ZdaPv*", LD_FREES, .data = 1},

    {"rand_r", LD_ADVANCES, .data = 1, .state = 4},
    {"erand48", LD_ADVANCES, .data = 1, .state = 6},
    {"nrand48", LD_ADVANCES, .data = 1, .state = 6},
    {"jrand48", LD_ADVANCES, .data = 1, .state = 6},
    {"_ZNKSt8__detail20_Prime_rehash_policy*", LD_ADVANCES, .data = 1, .state = 16},
    {"rand", LD_DRAWS, .state = 0},
    {"random", LD_DRAWS, .state = 0},
    {"drand48", LD_DRAWS, .state = 1},
    {"lrand48", LD_DRAWS, .state = 1},
    {"mrand48", LD_DRAWS, .state = 1},

    {"memcmp", LD_READS, .size = 3},
    {"bcmp", LD_READS, .size = 3},
    {"memchr", LD_READS, .size = 3},
    {"_ZSt11_Hash_bytesPKvmm", LD_READS, .size = 2},
    {"strpbrk", .role = LD_READS},
    {"strlen", .role = LD_READS},
    {"strcmp", .role = LD_READS},
    {"strchr", .role = LD_READS},
    {"strrchr", .role = LD_READS},
    {"strstr", .role = LD_READS},
    {"strspn", .role = LD_READS},
    {"strcspn", .role = LD_READS},

    {"tolower", .role = LD_ASKS_LOCALE},
    {"toupper", .role = LD_ASKS_LOCALE},
    {"isalpha", .role = LD_ASKS_LOCALE},
    {"isalnum", .role = LD_ASKS_LOCALE},
    {"islower", .role = LD_ASKS_LOCALE},
    {"isupper", .role = LD_ASKS_LOCALE},
    {"isspace", .role = LD_ASKS_LOCALE},
    {"ispunct", .role = LD_ASKS_LOCALE},
    {"isxdigit", .role = LD_ASKS_LOCALE},
    {"isblank", .role = LD_ASKS_LOCALE},
    {"isprint", .role = LD_ASKS_LOCALE},
    {"isgraph", .role = LD_ASKS_LOCALE},
    {"iscntrl", .role = LD_ASKS_LOCALE},

    {"__ctype_b_loc", LD_FINDS_TABLE, .state = 0},
    {"__ctype_tolower_loc", LD_FINDS_TABLE, .state = 1},
    {"__ctype_toupper_loc", LD_FINDS_TABLE, .state = 2},

    {"lgamma", .role = LD_SETS_SIGN},
    {"lgammaf", .role = LD_SETS_SIGN},

    {"_FortranAModReal4", .role = LD_DIVIDES},
    {"_FortranAModReal8", .role = LD_DIVIDES},
    {"_FortranAModuloReal4", .role = LD_DIVIDES},
    {"_FortranAModuloReal8", .role = LD_DIVIDES},
    /* As lib/lent calls it: with a descriptor and elements that are the thread's own. */
    {"\1_FortranANorm2_*", LD_ADVANCES, .data = 1, .state = 48},

    {"qsort", LD_SORTS, .data = 1, .size = 3, .count = 2},
    {"_ZSt4sortI*", LD_SORTS, .data = 1},

    {"printf", LD_PRINTS, .format = 1},
    {"__printf_chk", LD_PRINTS, .format = 2},
    {"puts", LD_PRINTS, .data = 1},
    {"putchar", .role = LD_PRINTS},
    {"fprintf", LD_PRINTS, .format = 2, .stream = 1, .channel = LD_TO_FILE},
    {"__fprintf_chk", LD_PRINTS, .format = 3, .stream = 1, .channel = LD_TO_FILE},
    {"fputs", LD_PRINTS, .data = 1, .stream = 2, .channel = LD_TO_FILE},
    {"fputc", LD_PRINTS, .stream = 2, .channel = LD_TO_FILE},
    {"putc", LD_PRINTS, .stream = 2, .channel = LD_TO_FILE},
    {"fwrite", LD_PRINTS, .data = 1, .size = 2, .count = 3, .stream = 4, .channel = LD_TO_FILE},
    {"fflush", LD_PRINTS, .stream = 1, .channel = LD_TO_FILE},

    {"_ZSt16__ostream_insertIcSt11char_traitsIcEE*", LD_PRINTS, .data = 2, .size = 3, OSTREAM},
    {"_ZNSo5writeEPKcl", LD_PRINTS, .data = 2, .size = 3, OSTREAM},
    {"_ZNSo9_M_insertI*", LD_PRINTS, OSTREAM},
    {"_ZNSolsEi", LD_PRINTS, OSTREAM},
    {"_ZNSolsEs", LD_PRINTS, OSTREAM},
    {"_ZNSo3putEc", LD_PRINTS, OSTREAM},
    {"_ZNSo5flushEv", LD_PRINTS, OSTREAM},
    {"_ZNKSt5ctypeIcE13_M_widen_initEv", .role = LD_IS_RARE},
    {"_ZNSt9basic_iosIcSt11char_traitsIcEE5clearESt12_Ios_Iostate", .role = LD_IS_RARE},

    {"fread", .input = LD_GETS, .data = 1, .size = 2, .count = 3, .stream = 4},
    {"fread_unlocked", .input = LD_GETS, .data = 1, .size = 2, .count = 3, .stream = 4},
    {"getc", .input = LD_GETS, .stream = 1},
    {"fgetc", .input = LD_GETS, .stream = 1},
    {"getchar", .input = LD_GETS},
    {"__uflow", .input = LD_GETS, .stream = 1},
    {"feof", .input = LD_GETS, .stream = 1},
    {"ferror", .input = LD_GETS, .stream = 1},
    {"fgets", .input = LD_GETS_LINE, .data = 1, .size = 2, .stream = 3},
    {"fgets_unlocked", .input = LD_GETS_LINE, .data = 1, .size = 2, .stream = 3},
    {"getline", .input = LD_GETS_DELIMITED, .data = 1, .source = 2, .stream = 3},
    {"getdelim", .input = LD_GETS_DELIMITED, .data = 1, .source = 2, .count = 3, .stream = 4},
    {"__getdelim", .input = LD_GETS_DELIMITED, .data = 1, .source = 2, .count = 3, .stream = 4},
    {"_ZSt7getlineIcSt11char_traitsIcESaIcEERSt13basic_istreamIT_T0_ES7_RNSt7__cxx1112basic_"
     "stringIS4_S5_T1_EES4_",
     .input = LD_GETS_STRING, .data = 2, .count = 3, .stream = 1},
    {"sscanf", .input = LD_SCANS_TEXT, .source = 1, .format = 2},
    {"fscanf", .input = LD_SCANS_TEXT, .stream = 1, .format = 2},
    {"scanf", .input = LD_SCANS_TEXT, .format = 1},
    {"strtod", END_POINTER},
    {"strtof", END_POINTER},
    {"strtol", END_POINTER},
    {"strtoll", END_POINTER},
    {"strtoul", END_POINTER},
    {"strtoull", END_POINTER},
    {"strcpy", .input = LD_FILLS, .data = 1, .source = 2, .state = 1},
    {"strncpy", .input = LD_FILLS, .data = 1, .size = 3},
    {"snprintf", .input = LD_FILLS, .data = 1, .size = 2, .format = 3},
    {"sprintf", .data = 1, .format = 2},
    {"strtok", .input = LD_SPLITS, .data = 1, .format = 2},
    {"strtok_r", .input = LD_SPLITS, .data = 1, .format = 2, .source = 3},

    {"_FortranAioBeginExternalListOutput", LD_PRINTS, .channel = LD_TO_UNIT},
    {"_FortranAioBeginExternalFormattedOutput", LD_PRINTS, .data = 1, .size = 2,
     .channel = LD_TO_UNIT},
    {"_FortranAioSetAdvance", LD_PRINTS, .data = 2, .size = 3, STATEMENT},
    {"_FortranAioOutputAscii", LD_PRINTS, .data = 2, .size = 3, STATEMENT},
    {"_FortranAioOutputInteger*", LD_PRINTS, STATEMENT},
    {"_FortranAioOutputReal*", LD_PRINTS, STATEMENT},
    {"_FortranAioOutputComplex*", LD_PRINTS, STATEMENT},
    {"_FortranAioOutputLogical", LD_PRINTS, STATEMENT},
    {"_FortranAioEndIoStatement", LD_PRINTS, STATEMENT},
};

static bool is_named(const ld_libcall *listing, const char *name) {
  size_t length = strcspn(listing->name, "*");
  return !strncmp(name, listing->name, length) && (listing->name[length] || !name[length]);
}

/* A program may declare a function of its own by such a name. */
static bool fits(const ld_libcall *listing, LLVMValueRef call) {
  const int pointers[] = {listing->data, listing->format, listing->stream, listing->source},
            integers[] = {listing->size, listing->count, listing->alignment, 0};
  int count = (int)LLVMGetNumArgOperands(call);
  for (int k = 0; k < LD_COUNT(pointers); k++)
    if (pointers[k] > count || integers[k] > count ||
        (pointers[k] && !ld_is_pointer(ld_argument(call, pointers[k]))) ||
        (integers[k] &&
         LLVMGetTypeKind(LLVMTypeOf(ld_argument(call, integers[k]))) != LLVMIntegerTypeKind))
      return false;
  return (listing->role != LD_ALLOCATES || ld_is_pointer(call)) &&
         ((listing->role != LD_DRAWS && listing->role != LD_FINDS_TABLE) || !count) &&
         (listing->role != LD_DIVIDES || count > 1);
}

const ld_libcall *ld_libcall_of(LLVMValueRef call) {
  static const ld_libcall unlisted = {"", .role = LD_UNLISTED};
  LLVMValueRef callee = ld_callee_of(call);
  if (!callee || LLVMIsAIntrinsicInst(call))
    return &unlisted;
  const char *name = ld_ir_name(callee);
  /* glibc has a version of some for each C standard. */
  if (!strncmp(name, "__isoc", strlen("__isoc")) && strchr(name + 2, '_'))
    name = strchr(name + 2, '_') + 1;
  for (const ld_libcall *each = LISTINGS; each < LISTINGS + LD_COUNT(LISTINGS); each++)
    if (*each->name == *name && is_named(each, name) && fits(each, call) &&
        (LLVMIsDeclaration(callee) || (each->role == LD_SORTS && !each->size)))
      return each;
  return &unlisted;
}

void ld_keep_sorts_whole(ld_analyses *analyses, LLVMModuleRef module) {
  LLVMAttributeRef whole =
      LLVMCreateEnumAttribute(LLVMGetModuleContext(module),
                              LLVMGetEnumAttributeKindForName("noinline", strlen("noinline")), 0);
  LD_EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function) && strstr(ld_ir_name(function), "sort"))
      LD_EACH_USER (call, function)
        if (ld_role_of(call) == LD_SORTS && ld_ir_loop_of(analyses, LLVMGetInstructionParent(call)))
          LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex, whole);
}

bool ld_is_only_accessed(LLVMValueRef address) {
  LD_EACH_USER (user, address) {
    bool is_offset = LLVMIsAGetElementPtrInst(user) ||
                     (LLVMIsAConstantExpr(user) && LLVMGetConstOpcode(user) == LLVMGetElementPtr);
    if (is_offset ? !ld_is_only_accessed(user)
                  : !LLVMIsALoadInst(user) && !LLVMIsAMemIntrinsic(user) &&
                        !ld_is_intrinsic(user, "lifetime") && ld_role_of(user) != LD_FREES &&
                        !(LLVMIsAICmpInst(user) && LLVMIsNull(LLVMGetOperand(user, 1))) &&
                        !(LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address))
      return false;
  }
  return true;
}

bool ld_is_constant_data(LLVMValueRef pointer) {
  enum { MOST_OBJECTS = 8 };
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_underlying_objects(pointer, objects, MOST_OBJECTS);
  for (int k = 0; k < count; k++)
    if (k == MOST_OBJECTS ||
        !(LLVMIsAConstantPointerNull(objects[k]) ||
          (LLVMIsAGlobalVariable(objects[k]) && LLVMIsGlobalConstant(objects[k]))))
      return false;
  return true;
}

/* NULL unless it is a constant string. */
static const char *text_of(LLVMValueRef pointer) {
  LLVMValueRef text = LLVMIsAGlobalVariable(pointer) && LLVMIsGlobalConstant(pointer)
                          ? LLVMIsAConstantDataSequential(LLVMGetInitializer(pointer))
                          : NULL;
  size_t length = 0;
  const char *at = text && LLVMIsConstantString(text) ? LLVMGetAsString(text, &length) : NULL;
  return length && !at[length - 1] ? at : NULL;
}

/* Does it print nothing but numbers and whole strings? Then every pointer after it is a string. */
static bool is_plain_format(LLVMValueRef pointer) {
  const char *at = text_of(pointer);
  if (!at)
    return false;
  while ((at = strchr(at, '%'))) {
    at += 1 + strspn(at + 1, "-+ #'0123456789*");
    size_t qualifiers = strspn(at, ".0123456789*hlLjzt");
    at += qualifiers;
    if (!*at || !strchr(qualifiers ? "diouxXeEfFgGaAc" : "diouxXeEfFgGaAcs%", *at))
      return false;
    at++;
  }
  return true;
}

bool ld_prints_from(LLVMValueRef call, unsigned operand) {
  LLVMValueRef value = LLVMGetOperand(call, operand);
  return (int)operand + 1 != ld_libcall_of(call)->stream && ld_is_pointer(value) &&
         !ld_is_constant_data(value);
}

/* A statement of Fortran is a series of calls, each of which is given what the first returns. */
static bool is_whole_statement(LLVMValueRef first) {
  LD_EACH_USER (user, first)
    if (ld_libcall_of(user)->channel != LD_TO_STATEMENT || LLVMGetFirstUse(user))
      return false;
  return true;
}

static bool extends_printf(LLVMModuleRef module) {
  return LLVMGetNamedFunction(module, "register_printf_specifier") ||
         LLVMGetNamedFunction(module, "register_printf_function");
}

/* Sets the bytes that it stores through each operand after the format, where 0 is as many as its
 * source has. False if the format is not known, or does not fit them. */
static bool measure_fields(LLVMValueRef call, int *sizes) {
  enum { WIDEST = 1 << 16 };
  const ld_libcall *listing = ld_libcall_of(call);
  const char *at = text_of(ld_argument(call, listing->format));
  int operand = listing->format, count = (int)LLVMGetNumArgOperands(call);
  if (!at || count > MOST_FIELDS)
    return false;
  while (at && (at = strchr(at, '%'))) {
    at++;
    bool is_stored = *at != '*' && *at != '%';
    char *qualifiers;
    long width = strtol(at + (*at == '*'), &qualifiers, 10);
    size_t length = strspn(qualifiers, "hlLjzt");
    at = qualifiers + length;
    if (!*at || width < 0 || width > WIDEST || (is_stored && operand == count) ||
        !strchr(length ? "diouxXeEfFgGaAn" : "diouxXeEfFgGaAns[c%", *at))
      return false;
    if (is_stored)
      sizes[operand++] = *at == 'c'           ? (int)(width ? width : 1)
                         : strchr("s[", *at)  ? (int)(width ? width + 1 : 0)
                         : !length            ? 4
                         : *qualifiers == 'h' ? (length > 1 ? 1 : 2)
                         : strchr("eEfFgGaA", *at) && (length > 1 || *qualifiers == 'L') ? 16
                                                                                         : 8;
    at = *at != '[' ? at + 1 : at[1] && at[2] ? strchr(at + 2 + (at[1] == '^'), ']') : NULL;
  }
  return operand == count;
}

int ld_size_of_field(LLVMValueRef call, unsigned operand) {
  int sizes[MOST_FIELDS] = {0};
  return measure_fields(call, sizes) ? sizes[operand] : 0;
}

static bool has_known_fields(LLVMValueRef call, bool needs_widths) {
  int sizes[MOST_FIELDS] = {0};
  bool has = measure_fields(call, sizes);
  for (unsigned k = (unsigned)ld_libcall_of(call)->format; has && k < LLVMGetNumArgOperands(call);
       k++)
    has = ld_is_pointer(LLVMGetOperand(call, k)) && (sizes[k] || !needs_widths);
  return has;
}

bool ld_scans_text(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  return listing->input == LD_SCANS_TEXT && listing->source && has_known_fields(call, true);
}

bool ld_may_divide_by_zero(LLVMValueRef call) {
  LLVMValueRef divisor = ld_role_of(call) == LD_DIVIDES ? LLVMGetOperand(call, 1) : NULL;
  return divisor &&
         (!LLVMIsAConstantFP(divisor) || LLVMConstRealGetDouble(divisor, &(LLVMBool){0}) == 0);
}

uint64_t ld_written_operands(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  if (listing->input == LD_SCANS_TEXT)
    return (1ULL << LLVMGetNumArgOperands(call)) - (1ULL << listing->format);
  return listing->data && !LLVMIsNull(ld_argument(call, listing->data))
             ? 1ULL << (listing->data - 1)
             : 0;
}

bool ld_can_call_ahead(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  if (listing->input == LD_SCANS_TEXT)
    return has_known_fields(call, !listing->source);
  return listing->input == LD_FILLS && listing->format
             ? is_plain_format(ld_argument(call, listing->format)) &&
                   !extends_printf(LLVMGetGlobalParent(ld_callee_of(call)))
             : listing->input;
}

bool ld_formats_text(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  return !listing->role && listing->data && listing->input != LD_SPLITS && listing->format &&
         is_plain_format(ld_argument(call, listing->format)) &&
         !extends_printf(LLVMGetGlobalParent(ld_callee_of(call)));
}

bool ld_parses_number(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  return listing->input == LD_FILLS && listing->state == sizeof(char *) && !listing->source;
}

bool ld_sets_only_sign(LLVMValueRef call) {
  return ld_role_of(call) == LD_SETS_SIGN && LLVMGetNumArgOperands(call) == 1 &&
         !LLVMGetNamedGlobal(LLVMGetGlobalParent(ld_callee_of(call)), "signgam");
}

bool ld_takes_input(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  return listing->input && listing->input <= LD_SCANS_TEXT && (listing->stream || !listing->source);
}

bool ld_can_print_later(LLVMValueRef call) {
  const ld_libcall *listing = ld_libcall_of(call);
  if (listing->role != LD_PRINTS)
    return false;
  if (listing->format)
    return !LLVMGetFirstUse(call) && !extends_printf(LLVMGetGlobalParent(ld_callee_of(call))) &&
           is_plain_format(ld_argument(call, listing->format));
  for (unsigned k = 0; k < LLVMGetNumArgOperands(call); k++)
    if (ld_prints_from(call, k) && (int)k + 1 != listing->data)
      return false;
  switch (listing->channel) {
  case LD_TO_OSTREAM: /* It returns the stream. */
    return true;
  case LD_TO_UNIT:
    return is_whole_statement(call);
  case LD_TO_STATEMENT:
    return ld_libcall_of(ld_argument(call, 1))->channel == LD_TO_UNIT &&
           ld_can_print_later(ld_argument(call, 1));
  default:
    return !LLVMGetFirstUse(call);
  }
}
