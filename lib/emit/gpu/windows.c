/* Sends a kernel's accesses to the device's copies. Pointers keep the values that they have on the
 * host, so that they can be loaded, stored and compared; only an access adds its window's delta. */
#include "emit/gpu/kernel.h"

#include <string.h>

static const char LOCATE[] = "loopdep.locate";

static unsigned tag_kind(const ld_emitter *e, bool writes) {
  const char *name = writes ? "loopdep.writes" : "loopdep.reads";
  return LLVMGetMDKindIDInContext(e->context, name, (unsigned)strlen(name));
}

void ld_tag_access(const ld_emitter *e, LLVMValueRef access, bool writes, int array) {
  LLVMMetadataRef number = LLVMValueAsMetadata(ld_i64(e, array));
  LLVMSetMetadata(
      access, tag_kind(e, writes),
      array < 0 ? NULL
                : LLVMMetadataAsValue(e->context, LLVMMDNodeInContext2(e->context, &number, 1)));
}

static bool has_global(LLVMValueRef value) {
  bool has = LLVMIsAGlobalValue(value);
  for (int n = 0; !has && LLVMIsAConstant(value) && n < LLVMGetNumOperands(value); n++)
    has = has_global(LLVMGetOperand(value, (unsigned)n));
  return has;
}

/* The host hands their addresses over in the frame. */
static bool pass_globals(ld_kernel_builder *k, LLVMBuilderRef entry, ld_values instructions) {
  ld_emitter *e = k->emitter;
  ld_table loaded = {0};
  size_t count = 0;
  LD_EACH (each, instructions)
    for (int n = 0; n < LLVMGetNumOperands(*each) - (LLVMIsACallInst(*each) != NULL); n++) {
      LLVMValueRef operand = LLVMGetOperand(*each, (unsigned)n);
      if (!has_global(operand))
        continue;
      if (!ld_get(&loaded, operand)) {
        if (count == LD_GPU_MAX_GLOBALS || ld_depends_on_thread(operand) ||
            (!ld_is_pointer(operand) && LLVMTypeOf(operand) != e->i64))
          return false;
        size_t place = count++ * sizeof(uint64_t);
        ld_set_at(&k->call, offsetof(ld_gpu_call, globals) + place, operand);
        ld_put(e->arena, &loaded, operand,
               ld_load_from_frame(e, entry, LLVMTypeOf(operand),
                                  offsetof(ld_gpu_frame, globals) + place));
      }
      LLVMSetOperand(*each, (unsigned)n, ld_get(&loaded, operand));
    }
  return true;
}

bool ld_is_local_pointer(LLVMValueRef pointer) {
  enum { MOST_OBJECTS = 64 };
  LLVMValueRef objects[MOST_OBJECTS];
  int count = ld_is_pointer(pointer) ? ld_underlying_objects(pointer, objects, MOST_OBJECTS) : 0;
  bool is = count && count <= MOST_OBJECTS;
  for (int n = 0; is && n < count; n++)
    is = LLVMIsAAllocaInst(objects[n]);
  return is;
}

/* Is each access through it known to be to a local variable? */
static bool stays_local(LLVMValueRef pointer, ld_arena *arena, ld_table *seen) {
  if (ld_get(seen, pointer))
    return true;
  ld_put(arena, seen, pointer, pointer);
  LD_EACH_USER (user, pointer) {
    bool is_fine = LLVMIsALoadInst(user) || LLVMIsAMemIntrinsic(user) || LLVMIsAICmpInst(user) ||
                   (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != pointer) ||
                   (ld_is_local_pointer(user) && stays_local(user, arena, seen));
    if (!is_fine)
      return false;
  }
  return true;
}

static size_t window_field(int array, size_t field) {
  return offsetof(ld_gpu_frame, windows) + (size_t)array * sizeof(ld_gpu_window) + field;
}

typedef struct {
  ld_kernel_builder *kernel;
  LLVMValueRef point;
  LLVMBuilderRef entry;
  LLVMMetadataRef constants; /* An alias scope. */
} translator;

static LLVMValueRef locate(const translator *t, LLVMBuilderRef builder, LLVMValueRef access,
                           LLVMValueRef pointer, int array) {
  ld_emitter *e = t->kernel->emitter;
  const ld_offload *offload = t->kernel->offload;
  if (t->kernel->arrays.items[array].span.low)
    return ld_bytes_after(e, builder, pointer,
                          ld_load_from_frame(e, t->entry, e->i64,
                                             window_field(array, offsetof(ld_gpu_window, delta))));
  unsigned outermost = 0;
  while (offload->axes.items[outermost].loop->parent)
    outermost++;
  LLVMValueRef arguments[] = {
      pointer, LLVMBuildZExtOrBitCast(builder, ld_bytes_of(e, access), e->i64, ""),
      ld_i64(e, array),
      t->kernel->arrays.items[array].element ? LLVMGetParam(t->point, LD_X + outermost)
                                             : ld_i64(e, 0)};
  LLVMValueRef call = ld_call_named(e, builder, LOCATE, e->pointer, arguments, LD_COUNT(arguments));
  ld_make_pure_call(call);
  return call;
}

/* With the neutral value in place of its load, an update stores just what it contributes. */
static void make_atomic(LLVMBuilderRef builder, LLVMValueRef store, ld_operator operation) {
  static const LLVMAtomicRMWBinOp KINDS[] = {
      [LD_OP_ADD] = LLVMAtomicRMWBinOpAdd,   [LD_OP_AND] = LLVMAtomicRMWBinOpAnd,
      [LD_OP_OR] = LLVMAtomicRMWBinOpOr,     [LD_OP_XOR] = LLVMAtomicRMWBinOpXor,
      [LD_OP_MIN] = LLVMAtomicRMWBinOpMin,   [LD_OP_MAX] = LLVMAtomicRMWBinOpMax,
      [LD_OP_UMIN] = LLVMAtomicRMWBinOpUMin, [LD_OP_UMAX] = LLVMAtomicRMWBinOpUMax};
  LLVMValueRef value = LLVMGetOperand(store, 0);
  if (LLVMIsAInstruction(value))
    ld_drop_poison_flags(value);
  LLVMBuildAtomicRMW(builder, KINDS[operation], LLVMGetOperand(store, 1), value,
                     LLVMAtomicOrderingMonotonic, false);
  LLVMInstructionEraseFromParent(store);
}

/* False if there are too many arrays. */
static bool translate(translator *t, LLVMValueRef access, bool writes) {
  ld_kernel_builder *k = t->kernel;
  ld_emitter *e = k->emitter;
  unsigned operand = ld_address_operand(access, writes);
  LLVMValueRef pointer = LLVMGetOperand(access, operand), object = ld_object_of(pointer),
               tag = LLVMGetMetadata(access, tag_kind(e, writes));
  bool is_given =
      object == LLVMGetParam(t->point, LD_CONTEXT) || object == LLVMGetParam(t->point, LD_FRAME);
  if (is_given)
    ld_set_mark(access, "invariant.load");
  if (is_given || ld_is_local_pointer(pointer) || object == LLVMGetParam(t->point, LD_STATE))
    return true;
  int array = tag ? (int)LLVMConstIntGetZExtValue(LLVMGetOperand(tag, 0)) : k->arrays.count;
  if (array == LD_GPU_MAX_ARRAYS)
    return false;
  if (!tag)
    LD_PUSH(e->arena, k->arrays, (ld_gpu_data){.is_written = writes});
  ld_operator atomic = k->arrays.items[array].atomic;
  LLVMBuilderRef builder = ld_builder_before(e, access);
  LLVMSetOperand(access, operand, locate(t, builder, access, pointer, array));
  if (atomic && writes) {
    make_atomic(builder, access, atomic);
  } else if (atomic) {
    ld_replace(access, ld_identity(atomic, LLVMTypeOf(access)));
  } else if (LLVMIsALoadInst(access) && k->arrays.items[array].is_constant) {
    ld_set_mark(access, "invariant.load");
    ld_append_scopes(access, "alias.scope", &t->constants, 1);
  } else if (LLVMIsAStoreInst(access)) {
    ld_append_scopes(access, "noalias", &t->constants, 1);
  }
  LLVMDisposeBuilder(builder);
  return true;
}

bool ld_use_windows(ld_kernel_builder *k, LLVMValueRef point) {
  ld_emitter *e = k->emitter;
  ld_values all = ld_instructions_of(e->arena, point);
  translator t = {k, point,
                  ld_builder_before(e, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(point)))};
  ld_new_scopes(e->context, &t.constants, 1);
  bool can = pass_globals(k, t.entry, all);
  LD_EACH (each, all) {
    if (LLVMIsAAllocaInst(*each))
      can &= LLVMIsAConstantInt(LLVMGetOperand(*each, 0)) &&
             stays_local(*each, e->arena, &(ld_table){0});
    bool writes = LLVMIsAStoreInst(*each) || LLVMIsAMemIntrinsic(*each);
    if (can && (LLVMIsALoadInst(*each) || LLVMIsAMemCpyInst(*each)))
      can = translate(&t, *each, false);
    if (can && writes)
      can = translate(&t, *each, true);
  }
  LLVMDisposeBuilder(t.entry);
  return can;
}

/* A thread that gives up tells its group, which might otherwise go on without its stores. */
static LLVMValueRef flag_of_group(const ld_kernel_builder *k, LLVMBuilderRef builder) {
  const ld_emitter *e = k->emitter;
  return ld_shared_element(e, builder, 0, e->i32,
                           LLVMBuildUDiv(builder, ld_parameter_at(builder, LD_THREAD),
                                         ld_i64(e, (int64_t)k->lanes), ""));
}

static void give_up(const ld_kernel_builder *k, LLVMBuilderRef builder, LLVMBasicBlockRef after) {
  if (k->lanes > 1) {
    LLVMBuildStore(builder, LLVMConstAllOnes(k->emitter->i32), flag_of_group(k, builder));
    /* A barrier orders memory only for the threads that reach it. */
    LLVMBuildFence(builder, LLVMAtomicOrderingSequentiallyConsistent, false, "");
  }
  LLVMBuildRetVoid(builder);
  ld_end_if(builder, after);
}

static LLVMValueRef load_status(const ld_emitter *e, LLVMBuilderRef builder) {
  return ld_load_from_frame(e, builder, e->pointer, offsetof(ld_gpu_frame, status));
}

static void claim(const ld_kernel_builder *k, LLVMBuilderRef builder, int array,
                  LLVMValueRef offset, LLVMValueRef iteration) {
  const ld_emitter *e = k->emitter;
  LLVMValueRef index =
                   LLVMBuildUDiv(builder, offset, ld_i64(e, k->arrays.items[array].element), ""),
               owners = ld_load_from_frame(e, builder, e->pointer,
                                           window_field(array, offsetof(ld_gpu_window, owners)));
  LLVMValueRef arguments[] = {load_status(e, builder),
                              LLVMBuildGEP2(builder, e->i32, owners, &index, 1, ""), iteration};
  LLVMValueRef is_own =
      ld_call_runtime(e, builder, "gpu_claim", e->i1, arguments, LD_COUNT(arguments));
  give_up(k, builder, ld_start_if(e, builder, LLVMBuildNot(builder, is_own, "")));
}

static void check(const ld_kernel_builder *k, LLVMValueRef call) {
  const ld_emitter *e = k->emitter;
  LLVMValueRef pointer = LLVMGetOperand(call, 0), bytes = LLVMGetOperand(call, 1);
  int array = (int)LLVMConstIntGetZExtValue(LLVMGetOperand(call, 2));
  ld_detour d = ld_start_detour(e, call);
  LLVMBuilderRef builder = d.builder;
  LLVMValueRef fields[3];
  for (size_t n = 0; n < 3; n++)
    fields[n] = ld_load_from_frame(e, builder, e->i64, window_field(array, n * sizeof(uint64_t)));
  _Static_assert(offsetof(ld_gpu_window, span) == sizeof(uint64_t), "it follows the delta");
  LLVMValueRef low = LLVMBuildPtrToInt(builder, pointer, e->i64, ""),
               offset = LLVMBuildSub(builder, low, fields[1], ""),
               size = LLVMBuildSub(builder, fields[2], fields[1], "");
  /* The number of places at which so many bytes fit. */
  LLVMValueRef places =
      ld_call_intrinsic(builder, "llvm.usub.sat",
                        (LLVMValueRef[]){LLVMBuildAdd(builder, size, ld_i64(e, 1), ""), bytes}, 2);
  LLVMBasicBlockRef after =
      ld_start_if(e, builder,
                  LLVMBuildAnd(builder, LLVMBuildICmp(builder, LLVMIntUGE, offset, places, ""),
                               LLVMBuildIsNotNull(builder, bytes, ""), ""));
  LLVMValueRef arguments[] = {load_status(e, builder), ld_i64(e, array), low,
                              LLVMBuildAdd(builder, low, bytes, "")};
  ld_call_runtime(e, builder, "gpu_miss", NULL, arguments, LD_COUNT(arguments));
  give_up(k, builder, after);
  if (k->arrays.items[array].element)
    claim(k, builder, array, offset, LLVMGetOperand(call, 3));
  ld_replace(call, ld_bytes_after(e, builder, pointer, fields[0]));
  ld_rejoin(d);
}

static void follow_group(const ld_kernel_builder *k, LLVMValueRef sync) {
  const ld_emitter *e = k->emitter;
  ld_detour d = ld_start_detour(e, LLVMGetNextInstruction(sync));
  LLVMValueRef flag = LLVMBuildLoad2(d.builder, e->i32, flag_of_group(k, d.builder), "");
  LLVMSetVolatile(flag, true);
  LLVMBasicBlockRef after = ld_start_if(e, d.builder, LLVMBuildIsNotNull(d.builder, flag, ""));
  LLVMBuildRetVoid(d.builder);
  ld_end_if(d.builder, after);
  ld_rejoin(d);
}

void ld_check_windows(ld_kernel_builder *k, LLVMValueRef thread) {
  ld_emitter *e = k->emitter;
  ld_values all = ld_instructions_of(e->arena, thread), syncs = {0};
  bool checks = false;
  LD_EACH (each, all)
    if (ld_is_sync(*each)) {
      LD_PUSH(e->arena, syncs, *each);
    } else if (!strcmp(ld_callee_name(*each), LOCATE)) {
      check(k, *each);
      checks = true;
    }
  if (!checks || !syncs.count)
    return;
  LD_EACH (sync, syncs)
    follow_group(k, *sync);
  LLVMBuilderRef builder =
      ld_builder_before(e, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(thread)));
  LLVMBuildStore(builder, LLVMConstNull(e->i32), flag_of_group(k, builder));
  ld_emit_sync(e, builder);
  LLVMDisposeBuilder(builder);
}
