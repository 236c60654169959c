/* Which accesses can touch the same memory, going by their objects and their types. */
#include "model/lifter.h"

#include "model/fortran.h"

#include <string.h>

static ld_ir_memory memory_of(const ld_operation *operation, bool use_types) {
  /* A scope that is declared inside the nest says nothing about two different iterations. */
  bool use_scopes = !operation->frame->caller && !operation->frame->lifter->declares_scopes &&
                    !operation->is_merged;
  return (ld_ir_memory){ld_pointer_in_root(operation->frame, operation->pointer),
                        operation->instruction, use_scopes, use_types && !operation->has_any_type};
}

/* What the tag of a Fortran dummy argument says about other data holds for one call. */
static bool tag_holds_against(const ld_operation *operation, const ld_operation *other) {
  const ld_frame *frame = operation->frame;
  bool shares_call = !frame->caller && !other->frame->caller;
  return !ld_has_expiring_tag(operation->instruction,
                              shares_call ? frame->lifter->root_loop : NULL) ||
         ld_accesses_descriptor(other->instruction);
}

static bool llvm_sees_alias(const ld_operation *a, const ld_operation *b, bool use_types) {
  const ld_lifter *lifter = a->frame->lifter;
  ld_charge(LD_QUERY_COST);
  if (a->pointer && b->pointer && (a->is_hidden || b->is_hidden))
    return a->pointer == b->pointer;
  return !a->pointer || !b->pointer ||
         ld_ir_may_alias(lifter->program->analyses, lifter->root->function, memory_of(a, use_types),
                         memory_of(b, use_types));
}

static bool tags_hold(const ld_operation *a, const ld_operation *b) {
  return tag_holds_against(a, b) && tag_holds_against(b, a);
}

bool ld_operations_may_alias(const ld_operation *a, const ld_operation *b, bool use_types) {
  return llvm_sees_alias(a, b, use_types && tags_hold(a, b));
}

bool ld_tags_mislead(const ld_access *a, const ld_access *b) {
  return a->site == a->instruction && b->site == b->instruction &&
         !tags_hold(a->operation, b->operation) &&
         !llvm_sees_alias(a->operation, b->operation, true);
}

bool ld_may_alias(const ld_access *a, const ld_access *b) {
  return ld_operations_may_alias(a->operation, b->operation, false);
}

bool ld_may_flow(const ld_access *write, const ld_access *read) {
  return ld_operations_may_alias(write->operation, read->operation, true);
}

static bool may_retype(const ld_access *later, const ld_access *earlier) {
  return later->retypes && !earlier->preloaded;
}

bool ld_may_depend(const ld_access *source, const ld_access *sink) {
  return ld_operations_may_alias(source->operation, sink->operation, !may_retype(sink, source));
}

bool ld_may_conflict(const ld_access *a, const ld_access *b) {
  return ld_operations_may_alias(a->operation, b->operation,
                                 !may_retype(a, b) && !may_retype(b, a));
}

/* As in a[i] += x. If another store has given the cell that type, the dependences of that store
 * order this one too. */
static bool confirms_type(const ld_access *read, const ld_access *write) {
  const ld_operation *first = read->operation, *second = write->operation;
  bool is_same_cell = first->pointer == second->pointer ||
                      (read->base == write->base && read->offset == write->offset);
  return !read->writes && is_same_cell && first->frame == second->frame && first->size &&
         first->size == second->size && ld_encloses(read->loop, write->loop) &&
         ld_type_tag(read->instruction) == ld_type_tag(write->instruction) &&
         ld_instruction_dominates(first->frame->lifter->program->analyses, read->instruction,
                                  write->instruction);
}

void ld_find_retyping_stores(ld_lifter *lifter) {
  LD_EACH (write, lifter->nest->accesses) {
    /* flang's tags name variables, not types. */
    write->retypes = write->writes && !ld_has_fortran_tag(write->instruction);
    for (const ld_access *read = lifter->nest->accesses.items; write->retypes && read != write;
         read++)
      write->retypes = !confirms_type(read, write);
  }
}

/* Is it to something larger than an int, going by its size or by the alignment of its type? */
static bool is_wide(const ld_access *access) {
  LLVMValueRef call = LLVMIsAMemIntrinsic(access->instruction);
  LLVMAttributeRef alignment =
      call ? LLVMGetCallSiteEnumAttribute(call, access->writes ? 1 : 2,
                                          LLVMGetEnumAttributeKindForName("align", strlen("align")))
           : NULL;
  return (alignment && LLVMGetEnumAttributeValue(alignment) > sizeof(int)) ||
         (!access->is_bulk && access->operation->size > sizeof(int));
}

bool ld_may_be_errno(const ld_access *access) {
  const ld_lifter *lifter = access->operation->frame->lifter;
  return !access->operation->is_hidden && !is_wide(access) &&
         ld_ir_may_be_errno(lifter->program->analyses, lifter->root->function,
                            memory_of(access->operation, true));
}

bool ld_is_errno(const ld_access *access) {
  const ld_symbol *base = ld_as(access->base, LD_PARAMETER);
  return base && !strcmp(ld_callee_name(base->origin), "__errno_location");
}
