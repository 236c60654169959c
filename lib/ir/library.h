/* What the functions of the C, C++ and Fortran libraries do, beyond what their attributes say. */
#ifndef LD_IR_LIBRARY_H
#define LD_IR_LIBRARY_H

#include "ir/ir.h"

typedef enum {
  LD_UNLISTED,
  LD_ALLOCATES,
  LD_FREES,
  LD_ADVANCES,    /* It changes only the state at its argument, as that of a generator. */
  LD_DRAWS,       /* It draws from a generator that the library keeps. */
  LD_READS,       /* It only reads its pointers, as far as their length or a zero byte. */
  LD_ASKS_LOCALE, /* It looks at nothing but its number, and the thread's locale. */
  LD_FINDS_TABLE, /* Of the thread's locale, for the macros of ctype.h. */
  LD_SETS_SIGN,   /* It is mathematical, but leaves a sign in signgam. */
  LD_DIVIDES,     /* It is mathematical, but ends the program if its second argument is zero. */
  LD_SORTS,
  LD_PRINTS,
  LD_IS_RARE, /* Inlined library code calls it only once, or on an error. */
} ld_role;

/* Where output goes. Unless it is standard output, an argument says. */
typedef enum { LD_TO_STDOUT, LD_TO_FILE, LD_TO_OSTREAM, LD_TO_UNIT, LD_TO_STATEMENT } ld_channel;

/* For a function with no role: what it does, if code that runs ahead and is undone can call it. */
typedef enum {
  LD_NOT_AHEAD,
  LD_GETS, /* Bytes from a stream: as many as `data` takes, or one. */
  LD_GETS_LINE,
  LD_GETS_DELIMITED, /* As getdelim, where `count` is the delimiter. */
  LD_GETS_STRING,    /* As std::getline, with the same. */
  LD_SCANS_TEXT,     /* From the string `source`, or else from a stream. */
  LD_FILLS,          /* `data` gets `size` bytes, or `state` bytes and as many as `source` has. */
  LD_SPLITS,         /* As strtok_r, where `source` is its last argument. */
} ld_input;

/* Arguments are numbered from 1, and 0 is none. */
typedef struct {
  const char *name; /* It may end in '*'. */
  ld_role role;
  int data;        /* The memory that it works on. */
  int size, count; /* Their product is the number of bytes; with neither, it is a string. */
  int alignment;   /* Of what it allocates. */
  bool clears;     /* The same. */
  int state;       /* The bytes of a generator's state, or which generator or table it is. */
  int format;      /* As printf has one. */
  int stream;
  ld_channel channel;
  ld_input input;
  int source;
} ld_libcall;

/* Never NULL. Of the program's own functions, only the library's templates are listed. */
const ld_libcall *ld_libcall_of(LLVMValueRef call);
static inline ld_role ld_role_of(LLVMValueRef call) { return ld_libcall_of(call)->role; }
/* NULL for 0. */
static inline LLVMValueRef ld_argument(LLVMValueRef call, int number) {
  return number ? LLVMGetOperand(call, (unsigned)number - 1) : NULL;
}

/* Does it use the constants that the library sets up at the first call of erand48 or its kin? */
static inline bool ld_iterates_48(LLVMValueRef call) {
  return ld_role_of(call) == LD_ADVANCES && ld_libcall_of(call)->state == 3 * sizeof(short);
}

/* Is it output that can be made later, from copies of its arguments? */
bool ld_can_print_later(LLVMValueRef call);
/* For such a call: is the operand the address of something that it prints? */
bool ld_prints_from(LLVMValueRef call, unsigned operand);
/* Is it sprintf or snprintf, of nothing but numbers and whole strings? */
bool ld_formats_text(LLVMValueRef call);
/* Is it strtod or one of its kin? `data` may be null. */
bool ld_parses_number(LLVMValueRef call);
/* Is it lgamma, in a module that does not look at the sign which that leaves? */
bool ld_sets_only_sign(LLVMValueRef call);
/* Is it sscanf, into numbers and fields of a stated width? */
bool ld_scans_text(LLVMValueRef call);
bool ld_may_divide_by_zero(LLVMValueRef call);
/* Can only a tentative body make it, which checks what it touches? */
static inline bool ld_needs_taming(LLVMValueRef call) {
  return ld_formats_text(call) || ld_parses_number(call) || ld_sets_only_sign(call) ||
         ld_scans_text(call) || ld_may_divide_by_zero(call) || ld_role_of(call) == LD_FINDS_TABLE;
}
/* For such a call. Bit k: it writes through operand k. */
uint64_t ld_written_operands(LLVMValueRef call);
bool ld_can_call_ahead(LLVMValueRef call);
/* Does it read a FILE? */
bool ld_takes_input(LLVMValueRef call);
/* For a call of scanf's kind: the most bytes that it stores through the operand, or 0 for as many
 * as its source has. */
int ld_size_of_field(LLVMValueRef call, unsigned operand);
/* Is the address only loaded from, stored to and freed, so that no other pointer can have it? */
bool ld_is_only_accessed(LLVMValueRef address);
/* Does it point into a variable that never changes? */
bool ld_is_constant_data(LLVMValueRef pointer);

#endif
