/* What the files that emit a kernel have in common.
 *
 * A kernel is built in the host's module, for no machine in particular. The *point* is a function
 * that runs one point of the grid. A *thread*, an ld_gpu_thread, finds its point and runs that. */
#ifndef LD_EMIT_GPU_KERNEL_H
#define LD_EMIT_GPU_KERNEL_H

#include "emit/outline.h"
#include "ir/slices.h"
#include "plan/gpu/gpu.h"

/* The parameters of a thread, and the further ones of a point. There, X, Y and Z are its own. */
enum {
  LD_FRAME,
  LD_CONTEXT,
  LD_X,
  LD_Y,
  LD_Z,
  LD_THREAD,
  LD_SHARED,
  LD_GROUP,
  LD_THREAD_PARAMETERS,
  /* With results: where they go, and the end of the iterations that start at X. In a tile: the
   * point's variables, and what it is to do. */
  LD_STATE = LD_THREAD_PARAMETERS,
  LD_END,
  LD_PHASE = LD_END,
  LD_ROW, /* In a tile: the places of its operands. */
  LD_COLUMN,
  LD_POINT_PARAMETERS,
};

/* Shared memory starts with flags. */
enum { LD_FLAG_BYTES = 1024 };

typedef struct {
  ld_emitter *emitter;
  const ld_offload *offload;
  ld_launch call; /* Its record is an ld_gpu_call. */
  LLVMValueRef merge;
  uint64_t result_bytes;
  bool commutes;
  LD_LIST(ld_gpu_data) arrays; /* The plan's, and one for each access that the model lacks. */
  uint64_t lanes;              /* Of the thread that is being built. */
  uint64_t shared_bytes;
  const char *mapping; /* In words. */
} ld_kernel_builder;

#define LD_GPU_SET(k, field, value) ld_set_at(&(k)->call, offsetof(ld_gpu_call, field), value)

/* Marks of loops. */
#define LD_AXIS "loopdep.axis."
#define LD_SHARED_LOOP "loopdep.shared"
#define LD_STAGED_LOOP "loopdep.staged"

/* parts.c */
LLVMValueRef ld_new_kernel_part(ld_kernel_builder *k, const char *suffix, int parameters);
/* Removes the attributes that come from -ffast-math and its kin. */
void ld_drop_liberties(LLVMValueRef function);
/* Under -ffp-contract=fast, the host's code generator fuses whatever it can. */
void ld_keep_products_apart(const ld_emitter *e, LLVMValueRef function);
void ld_delete_kernel_part(ld_kernel_builder *k, LLVMValueRef function);
/* Calls the point from a thread. Arguments that are NULL are the thread's own, or else zeros. */
LLVMValueRef ld_call_point(LLVMBuilderRef builder, LLVMValueRef point,
                           LLVMValueRef arguments[LD_POINT_PARAMETERS]);
void ld_inline_parts(ld_kernel_builder *k, LLVMValueRef function);
LLVMValueRef ld_parameter_at(LLVMBuilderRef builder, unsigned number);
LLVMValueRef ld_bytes_after(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef pointer,
                            LLVMValueRef offset);
/* An element of an array that starts `start` bytes into shared memory. */
LLVMValueRef ld_shared_element(const ld_emitter *e, LLVMBuilderRef builder, uint64_t start,
                               LLVMTypeRef type, LLVMValueRef index);
LLVMValueRef ld_load_from_frame(const ld_emitter *e, LLVMBuilderRef builder, LLVMTypeRef type,
                                size_t offset);
#define LD_FRAME_WORD(e, builder, field)                                                           \
  ld_load_from_frame(e, builder, (e)->i64, offsetof(ld_gpu_frame, field))
void ld_emit_sync(const ld_emitter *e, LLVMBuilderRef builder);
bool ld_is_sync(LLVMValueRef instruction);
/* Goes on in a new block if the condition holds. ld_end_if takes what this returns. */
LLVMBasicBlockRef ld_start_if(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition);
void ld_end_if(LLVMBuilderRef builder, LLVMBasicBlockRef after);
/* A builder for code with branches, which ld_rejoin leads back to the instruction. */
typedef struct {
  LLVMBuilderRef builder;
  LLVMBasicBlockRef rest;
} ld_detour;

ld_detour ld_start_detour(const ld_emitter *e, LLVMValueRef before);
void ld_rejoin(ld_detour detour);
ld_values ld_instructions_of(ld_arena *arena, LLVMValueRef function);

/* point.c: NULL if the copy has something that a device cannot run. Fills in the context. */
LLVMValueRef ld_emit_point(ld_kernel_builder *k, const ld_parallel_loop *s);
/* Has a loop that can start anywhere take only its iteration `first`, if it has that; and with a
 * `stride`, every so many after it. A reduction
 * starts as it does before the loop. */
void ld_take_iterations(ld_emitter *e, ld_marked_loop inner, LLVMValueRef first,
                        LLVMValueRef stride, bool needs_test);
/* For a closed copy of a loop whose flags would let the host round otherwise. */
void ld_round_as_device(ld_emitter *e, LLVMValueRef function);
void ld_optimize_point(ld_kernel_builder *k, LLVMValueRef point);

/* windows.c */
/* Says which array a load, a store or a memory intrinsic accesses; -1 takes that back. */
void ld_tag_access(const ld_emitter *e, LLVMValueRef access, bool writes, int array);
/* Does it lead into a variable of its function, whichever? */
bool ld_is_local_pointer(LLVMValueRef pointer);
/* Sends a point's accesses to the device's memory. False if it cannot. */
bool ld_use_windows(ld_kernel_builder *k, LLVMValueRef point);
/* Adds a thread's checks of learnt windows, which are calls until then. */
void ld_check_windows(ld_kernel_builder *k, LLVMValueRef thread);

/* recompute.c: one iteration of a loop, as far as it has been computed again. */
typedef struct ld_replica {
  ld_emitter *emitter;
  LLVMBuilderRef builder;
  ld_ir_loop *loop;
  LLVMValueRef iteration;
  bool is_elsewhere; /* It is in another function, and `copies` has the loop's arguments. */
  ld_table copies;
  struct ld_replica *previous;
} ld_replica;

LLVMValueRef ld_recompute(ld_replica *r, LLVMValueRef value);

/* groups.c: lets a group of threads run an optimized point, and sets `lanes`. */
void ld_share_point(ld_kernel_builder *k, LLVMValueRef point);

/* tiles.c: a thread with several points, or NULL. */
LLVMValueRef ld_emit_tiled_thread(ld_kernel_builder *k, LLVMValueRef point);

/* threads.c: returns the address of its ld_gpu_kernel. */
LLVMValueRef ld_emit_kernel_for(ld_kernel_builder *k, LLVMValueRef point, bool is_careful);

/* doubts.c: has a thread report where the host might raise a flag. */
void ld_watch_floats(ld_kernel_builder *k, LLVMValueRef thread, bool is_careful);
/* For a call that may set errno: its result is tested, whether or not it is used. */
void ld_anchor_result(const ld_emitter *e, LLVMValueRef call);
/* For the store of a value to shared memory, and each load of it: a factor is tested only once. */
LLVMValueRef ld_mark_staged(LLVMValueRef access, bool is_factor);
bool ld_is_factor(LLVMValueRef value);

/* ptx.c: adds a finished thread to the module's kernels. */
LLVMValueRef ld_register_kernel(ld_kernel_builder *k, LLVMValueRef thread, bool is_careful);

/* version.c */
/* As ld_add_hook, but a link does not take it for a stand-in. */
void ld_add_gpu_hook(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef condition,
                     const char *name, LLVMValueRef *arguments, int count);
/* Both give an i1: is that flag of the runtime false, and has the thread a region open? */
LLVMValueRef ld_emit_is_clear(const ld_emitter *e, LLVMBuilderRef builder, const char *flag);
LLVMValueRef ld_emit_is_keeper(const ld_emitter *e, LLVMBuilderRef builder);

#endif
