/* What flang's IR tells about arrays: its type tags name them, and descriptors hold their strides.
 */
#include "model/fortran.h"

#include "model/lifter.h"

#include <stdio.h>
#include <string.h>

/* Of rank and dim[0].sm in ISO_Fortran_binding.h's CFI_cdesc_t, and the size of CFI_dim_t. */
enum { RANK_OFFSET = 20, FIRST_STRIDE_OFFSET = 40, DIMENSION_BYTES = 24 };
/* Each further dimension would add a factor to its stride. */
enum { MOST_DIMENSIONS = 5 };
/* For an array whose first stride flang has tested itself. */
enum { ANY_SIZE = -1 };

static LLVMValueRef operand_of(LLVMValueRef node, unsigned index) {
  return LLVMIsAMDNode(node) && index < LLVMGetMDNodeNumOperands(node) ? LLVMGetOperand(node, index)
                                                                       : NULL;
}

/* A node with the type's name and its parent; NULL if there is none. */
static LLVMValueRef type_of(LLVMValueRef access) { return operand_of(ld_type_tag(access), 1); }

/* What follows `prefix` in the type's name; NULL if that starts otherwise. */
static const char *after(LLVMValueRef type, const char *prefix, unsigned *length) {
  LLVMValueRef name = operand_of(type, 0);
  const char *text = name ? LLVMGetMDString(name, length) : NULL;
  if (!text || *length < strlen(prefix) || memcmp(text, prefix, strlen(prefix)) != 0)
    return NULL;
  *length -= (unsigned)strlen(prefix);
  return text + strlen(prefix);
}

static bool is_descriptor(LLVMValueRef type) {
  return after(type, "descriptor member", &(unsigned){0});
}

/* Each procedure has a tree of tags of its own. NULL unless the tag is flang's. */
static LLVMValueRef root_of(LLVMValueRef type) {
  enum { DEEPEST = 16 };
  for (int depth = 0; depth < DEEPEST && operand_of(type, 1); depth++)
    type = operand_of(type, 1);
  return after(type, "Flang", &(unsigned){0}) ? type : NULL;
}

bool ld_has_fortran_tag(LLVMValueRef access) { return root_of(type_of(access)); }

bool ld_accesses_descriptor(LLVMValueRef access) { return is_descriptor(type_of(access)); }

/* The name of a property of loops. */
typedef struct {
  char name[256];
} mark;

/* False for other tags than flang's, and for the tree of a procedure that flang has inlined. */
static bool find_mark(LLVMValueRef type, mark *found) {
  unsigned length;
  const char *name = after(root_of(type), "Flang function root ", &length);
  return name && !memchr(name, ' ', length) &&
         snprintf(found->name, sizeof found->name, "loopdep.in(%.*s)", (int)length, name) <
             (int)sizeof found->name;
}

static LLVMValueRef first_type_in(LLVMValueRef function) {
  LD_EACH_BLOCK (block, function)
    LD_EACH_INSTRUCTION (access, block)
      if (type_of(access))
        return type_of(access);
  return NULL;
}

void ld_mark_fortran_loops(ld_analyses *analyses, LLVMModuleRef module) {
  ld_program program = {.analyses = analyses};
  mark own;
  LD_EACH_FUNCTION (function, module)
    if (find_mark(first_type_in(function), &own))
      LD_EACH_BLOCK (block, function) {
        ld_ir_loop *loop = ld_loop_headed_by(&program, block);
        /* flang gives a loop no location, and the branch that stands in moves with rotation. */
        if (loop && ld_ir_loop_location(loop))
          ld_ir_loop_set_location(loop, ld_ir_loop_location(loop));
        if (loop)
          ld_ir_loop_mark(loop, own.name);
      }
}

bool ld_has_expiring_tag(LLVMValueRef access, ld_ir_loop *loop) {
  mark own;
  if (!after(type_of(access), "dummy arg data", &(unsigned){0}))
    return false;
  if (find_mark(type_of(access), &own))
    for (; loop; loop = ld_ir_loop_parent(loop))
      if (ld_ir_loop_is_marked(loop, own.name))
        return false;
  return true;
}

void ld_drop_expiring_tag(LLVMValueRef access, ld_ir_loop *loop) {
  if (ld_has_expiring_tag(access, loop))
    LLVMSetMetadata(access,
                    LLVMGetMDKindIDInContext(LLVMGetValueContext(access), "tbaa", strlen("tbaa")),
                    NULL);
}

/* A derived type may have descriptors further on, among other fields. */
static bool starts_descriptor(LLVMValueRef pointer) {
  LD_EACH_USER (load, pointer)
    if (LLVMIsALoadInst(load) && ld_is_pointer(load) && is_descriptor(type_of(load)))
      return true;
  return false;
}

/* If `value` is loaded as the stride of a dimension of an array: the array's descriptor. */
static LLVMValueRef descriptor_of_stride(LLVMValueRef value, int64_t *dimension) {
  int64_t gap = LLVMIsALoadInst(value) && is_descriptor(type_of(value))
                    ? ld_field_offset(LLVMGetOperand(value, 0)) - FIRST_STRIDE_OFFSET
                    : -1;
  *dimension = gap / DIMENSION_BYTES;
  if (gap < 0 || gap % DIMENSION_BYTES || *dimension >= MOST_DIMENSIONS)
    return NULL;
  LLVMValueRef descriptor = LLVMGetOperand(LLVMGetOperand(value, 0), 0);
  return starts_descriptor(descriptor) ? descriptor : NULL;
}

/* NULL unless the nest has it. */
static LLVMValueRef load_of_stride(ld_frame *frame, LLVMValueRef descriptor, int64_t dimension) {
  LD_EACH_USER (field, descriptor)
    if (ld_field_offset(field) == FIRST_STRIDE_OFFSET + dimension * DIMENSION_BYTES)
      LD_EACH_USER (load, field)
        if (LLVMIsALoadInst(load) &&
            (ld_is_computed_inside(frame, load) || ld_is_at_hand(frame, load, ld_entry_of(frame))))
          return load;
  return NULL;
}

ld_lifted ld_as_contiguous(ld_frame *frame, LLVMValueRef load, ld_lifted x) {
  ld_algebra *algebra = frame->lifter->algebra;
  int64_t dimension;
  LLVMValueRef descriptor = descriptor_of_stride(load, &dimension);
  intptr_t bytes = descriptor ? (intptr_t)ld_get(frame->lifter->element_sizes, descriptor) : 0;
  LLVMValueRef before =
      bytes && dimension > 1 ? load_of_stride(frame, descriptor, dimension - 1) : NULL;
  if (dimension ? !before : bytes <= 0)
    return x;
  ld_lifted whole = {ld_constant(algebra, bytes), algebra->one, true, true};
  if (before) {
    whole = ld_lift(frame, before, LLVMGetInstructionParent(load));
    if (!ld_is_invariant(whole.value))
      return x;
    whole.value = ld_mul(algebra, whole.value, ld_div(algebra, x.value, whole.value));
  }
  const ld_poly *is_whole = ld_equal(algebra, x.value, whole.value),
                *all = ld_and(algebra, frame->lifter->contiguity, is_whole);
  if (!before && ld_is_invariant(all) && all != algebra->zero)
    frame->lifter->contiguity = all;
  whole.valid = ld_and(algebra, ld_and(algebra, x.valid, whole.valid), is_whole);
  return whole.value && whole.valid ? whole : x;
}

/* With a stride of the first dimension, or else of one from the third on. */
static LLVMValueRef descriptor_behind(LLVMValueRef value, bool is_first, int fuel) {
  LLVMOpcode opcode = ld_opcode(value);
  int64_t dimension;
  LLVMValueRef found = descriptor_of_stride(value, &dimension);
  found = (is_first ? dimension == 0 : dimension > 1) ? found : NULL;
  if (fuel &&
      (opcode == LLVMGetElementPtr || opcode == LLVMAdd || opcode == LLVMMul || opcode == LLVMAShr))
    for (int k = 0; !found && k < LLVMGetNumOperands(value); k++)
      found = descriptor_behind(LLVMGetOperand(value, (unsigned)k), is_first, fuel - 1);
  return found;
}

const ld_table *ld_find_element_sizes(const ld_lifter *lifter) {
  enum { FUEL = 7 };
  ld_table *sizes = LD_NEW(lifter->arena, ld_table), has_fields = {0};
  LD_EACH (operation, lifter->operations) {
    if (!operation->size)
      continue;
    LLVMValueRef descriptor = descriptor_behind(operation->pointer, true, FUEL);
    /* A field does not tell the size of a derived type. */
    if (descriptor && ld_field_offset(operation->pointer) > 0)
      ld_put(lifter->arena, &has_fields, descriptor, descriptor);
    if (descriptor)
      ld_put(lifter->arena, sizes, descriptor,
             (void *)(ld_get(&has_fields, descriptor) ? ANY_SIZE : (intptr_t)operation->size));
    else if ((descriptor = descriptor_behind(operation->pointer, false, FUEL)) &&
             !ld_get(sizes, descriptor))
      ld_put(lifter->arena, sizes, descriptor, (void *)(intptr_t)ANY_SIZE);
    if (descriptor && after(type_of(operation->instruction), "dummy arg data/", &(unsigned){0}))
      ld_put2(lifter->arena, sizes, descriptor, sizes, descriptor);
  }
  return sizes;
}

LLVMValueRef ld_dummy_descriptor(const ld_frame *frame, LLVMValueRef load) {
  const ld_table *sizes = frame->lifter->element_sizes;
  LLVMValueRef address = LLVMGetOperand(load, 0);
  LLVMValueRef descriptor = ld_field_offset(address) < 0 ? address : LLVMGetOperand(address, 0);
  if (!sizes || !LLVMIsAArgument(descriptor) || !ld_get2(sizes, descriptor, sizes))
    return NULL;
  /* An array of any rank may lack the dimension. */
  LD_EACH_USER (field, descriptor)
    if (ld_field_offset(field) == RANK_OFFSET)
      return NULL;
  return descriptor;
}

/* A tag reads "dummy arg data/_QMmoduleFroutineEname", and Fortran's own names are in lower case.
 */
const char *ld_fortran_name(ld_program *program, LLVMValueRef instruction) {
  LLVMValueRef type = type_of(instruction);
  unsigned length = 0;
  if (!root_of(type))
    return NULL;
  const char *text = after(type, "", &length);
  const char *name = text ? memrchr(text, 'E', length) : NULL;
  if (name)
    return ld_format(program->arena, "%.*s", (int)(text + length - name - 1), name + 1);
  return is_descriptor(type) ? "array descriptor" : "";
}
