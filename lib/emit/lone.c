/* Has the runtime stop its threads before the calls of runtime/lone.h. */
#include "runtime/lone.h"

#include "emit/emitter.h"
#include "emit/targets.h"

#include <string.h>

/* A function that makes such a call. The program's own with the same name seldom has as many
 * parameters. */
typedef struct {
  const char *name;
  unsigned parameters;
  ld_system_call call; /* LD_SYS_OTHER if its first argument says which. */
} wrapper;

static const wrapper WRAPPERS[] = {{"syscall", 1, LD_SYS_OTHER},
                                   {"prctl", 1, LD_SYS_prctl},
                                   {"unshare", 1, LD_SYS_unshare},
                                   {"setns", 2, LD_SYS_setns},
                                   {"_Fork", 0, LD_SYS_clone},
                                   {"clone", 4, LD_SYS_clone},
                                   {"setuid", 1, LD_SYS_setuid},
                                   {"setgid", 1, LD_SYS_setgid},
                                   {"seteuid", 1, LD_SYS_setresuid},
                                   {"setegid", 1, LD_SYS_setresgid},
                                   {"setreuid", 2, LD_SYS_setreuid},
                                   {"setregid", 2, LD_SYS_setregid},
                                   {"setresuid", 3, LD_SYS_setresuid},
                                   {"setresgid", 3, LD_SYS_setresgid},
                                   {"setfsuid", 1, LD_SYS_setfsuid},
                                   {"setfsgid", 1, LD_SYS_setfsgid},
                                   {"setgroups", 2, LD_SYS_setgroups},
                                   {"initgroups", 2, LD_SYS_setgroups},
                                   {"capset", 2, LD_SYS_capset},
                                   {"cap_set_proc", 1, LD_SYS_capset},
                                   {"capng_apply", 1, LD_SYS_capset},
                                   {"capng_change_id", 3, LD_SYS_capset},
                                   {"seccomp_load", 1, LD_SYS_seccomp},
                                   {"setrlimit", 2, LD_SYS_setrlimit},
                                   {"setrlimit64", 2, LD_SYS_setrlimit},
                                   {"prlimit", 4, LD_SYS_prlimit64},
                                   {"prlimit64", 4, LD_SYS_prlimit64},
                                   {"mlockall", 1, LD_SYS_mlockall},
                                   {"nice", 1, LD_SYS_setpriority},
                                   {"setpriority", 3, LD_SYS_setpriority},
                                   {"sched_setscheduler", 3, LD_SYS_sched_setscheduler},
                                   {"pthread_setschedparam", 3, LD_SYS_sched_setscheduler},
                                   {"sched_setaffinity", 3, LD_SYS_sched_setaffinity},
                                   {"pthread_setaffinity_np", 3, LD_SYS_sched_setaffinity},
                                   {"set_mempolicy", 3, LD_SYS_set_mempolicy},
                                   {"pkey_alloc", 2, LD_SYS_pkey_alloc},
                                   {"sigaction", 3, LD_SYS_rt_sigaction},
                                   {"signal", 2, LD_SYS_rt_sigaction},
                                   {"__sysv_signal", 2, LD_SYS_rt_sigaction}};

static LLVMValueRef integer_argument(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                                     unsigned index) {
  LLVMValueRef value = index < LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, index) : NULL;
  return value && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind
             ? LLVMBuildIntCast2(builder, value, e->i64, true, "")
             : ld_i64(e, 0);
}

/* Either may be unknown. */
static bool is_known_harmless(LLVMValueRef number, LLVMValueRef first, bool on_aarch64) {
  if (!LLVMIsAConstantInt(number))
    return false;
  ld_system_call call = ld_call_of_number(LLVMConstIntGetSExtValue(number), on_aarch64);
  if (first && LLVMIsAConstantInt(first))
    return ld_kind_of_call(call, LLVMConstIntGetSExtValue(first)) == LD_IS_HARMLESS;
  return call != LD_SYS_prctl && call != LD_SYS_rt_sigaction &&
         ld_kind_of_call(call, 0) == LD_IS_HARMLESS;
}

/* Leaves the call as it is if it is harmless. */
static bool announce(const ld_emitter *e, const wrapper *w, LLVMValueRef function,
                     LLVMValueRef call) {
  LLVMBuilderRef builder = ld_builder_before(e, call);
  bool on_aarch64 = ld_is_for_aarch64(e->output->module), is_any = w->call == LD_SYS_OTHER;
  LLVMValueRef number = is_any ? integer_argument(e, builder, call, 0)
                               : ld_i64(e, ld_number_of_call(w->call, on_aarch64));
  LLVMValueRef first = is_known_harmless(number, NULL, on_aarch64)
                           ? NULL
                           : integer_argument(e, builder, call, is_any);
  bool matters = !is_known_harmless(number, first, on_aarch64);
  LLVMValueRef called = LLVMGetCalledValue(call), arguments[] = {number, first};
  if (matters && called == function)
    ld_call_runtime(e, builder, "before_call", NULL, arguments, 2);
  else if (matters)
    ld_call_if(e, builder, LLVMBuildICmp(builder, LLVMIntEQ, called, function, ""), "before_call",
               arguments, 2);
  LLVMDisposeBuilder(builder);
  return matters;
}

/* Handlers that only report a crash do not. */
static bool uses_long_jumps(LLVMModuleRef module) {
  static const char *const names[] = {"siglongjmp",  "longjmp", "_longjmp",  "__longjmp_chk",
                                      "__sigsetjmp", "_setjmp", "setcontext"};
  for (int k = 0; k < LD_COUNT(names); k++)
    if (LLVMGetNamedFunction(module, names[k]))
      return true;
  return false;
}

static bool is_call(LLVMValueRef value) {
  return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value);
}

/* If its address is taken, those through a pointer are among them. */
static ld_values possible_calls(const ld_output *output, LLVMValueRef function) {
  ld_values calls = {0};
  bool escapes = false;
  LD_EACH_USER (user, function)
    if (is_call(user) && LLVMGetCalledValue(user) == function)
      LD_PUSH(output->arena, calls, user);
    else
      escapes = true;
  if (escapes)
    LD_EACH_FUNCTION (caller, output->module)
      LD_EACH_BLOCK (block, caller)
        LD_EACH_INSTRUCTION (call, block)
          if (is_call(call) && !LLVMIsAConstant(LLVMGetCalledValue(call)) &&
              !LLVMIsAInlineAsm(LLVMGetCalledValue(call)) &&
              LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function))
            LD_PUSH(output->arena, calls, call);
  return calls;
}

bool ld_announce_lone_calls(ld_output *output) {
  ld_emitter e = ld_emitter_for(output, output->arena);
  bool any = false;
  for (const wrapper *w = WRAPPERS; w < WRAPPERS + LD_COUNT(WRAPPERS); w++) {
    LLVMValueRef function = LLVMGetNamedFunction(output->module, w->name);
    if (!function || !LLVMIsDeclaration(function) ||
        (w->call == LD_SYS_rt_sigaction && !uses_long_jumps(output->module)))
      continue;
    ld_values calls = possible_calls(output, function);
    LD_EACH (call, calls)
      if (!ld_is_freestanding(LLVMGetBasicBlockParent(LLVMGetInstructionParent(*call))) &&
          LLVMCountParamTypes(LLVMGetCalledFunctionType(*call)) == w->parameters)
        any |= announce(&e, w, function, *call);
  }
  return any;
}
