/* Has the runtime stop its threads before the calls of runtime/lone.h. */
#include "runtime/lone.h"

#include "emit/emitter.h"

#include <string.h>

enum { ANY = -1 };

/* A function that makes such a call. The program's own with the same name seldom has as many
 * parameters. */
typedef struct {
  const char *name;
  unsigned parameters;
  int number; /* ANY if that is its first argument. */
} wrapper;

static const wrapper WRAPPERS[] = {{"syscall", 1, ANY},
                                   {"prctl", 1, SYS_prctl},
                                   {"unshare", 1, SYS_unshare},
                                   {"setns", 2, SYS_setns},
                                   {"_Fork", 0, SYS_clone},
                                   {"clone", 4, SYS_clone},
                                   {"setuid", 1, SYS_setuid},
                                   {"setgid", 1, SYS_setgid},
                                   {"seteuid", 1, SYS_setresuid},
                                   {"setegid", 1, SYS_setresgid},
                                   {"setreuid", 2, SYS_setreuid},
                                   {"setregid", 2, SYS_setregid},
                                   {"setresuid", 3, SYS_setresuid},
                                   {"setresgid", 3, SYS_setresgid},
                                   {"setfsuid", 1, SYS_setfsuid},
                                   {"setfsgid", 1, SYS_setfsgid},
                                   {"setgroups", 2, SYS_setgroups},
                                   {"initgroups", 2, SYS_setgroups},
                                   {"capset", 2, SYS_capset},
                                   {"cap_set_proc", 1, SYS_capset},
                                   {"capng_apply", 1, SYS_capset},
                                   {"capng_change_id", 3, SYS_capset},
                                   {"seccomp_load", 1, SYS_seccomp},
                                   {"setrlimit", 2, SYS_setrlimit},
                                   {"setrlimit64", 2, SYS_setrlimit},
                                   {"prlimit", 4, SYS_prlimit64},
                                   {"prlimit64", 4, SYS_prlimit64},
                                   {"mlockall", 1, SYS_mlockall},
                                   {"nice", 1, SYS_setpriority},
                                   {"setpriority", 3, SYS_setpriority},
                                   {"sched_setscheduler", 3, SYS_sched_setscheduler},
                                   {"pthread_setschedparam", 3, SYS_sched_setscheduler},
                                   {"sched_setaffinity", 3, SYS_sched_setaffinity},
                                   {"pthread_setaffinity_np", 3, SYS_sched_setaffinity},
                                   {"set_mempolicy", 3, SYS_set_mempolicy},
                                   {"pkey_alloc", 2, SYS_pkey_alloc},
                                   {"sigaction", 3, SYS_rt_sigaction},
                                   {"signal", 2, SYS_rt_sigaction},
                                   {"__sysv_signal", 2, SYS_rt_sigaction}};

static LLVMValueRef integer_argument(const ld_emitter *e, LLVMBuilderRef builder, LLVMValueRef call,
                                     unsigned index) {
  LLVMValueRef value = index < LLVMGetNumArgOperands(call) ? LLVMGetOperand(call, index) : NULL;
  return value && LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind
             ? LLVMBuildIntCast2(builder, value, e->i64, true, "")
             : ld_i64(e, 0);
}

/* Either may be unknown. */
static bool is_known_harmless(LLVMValueRef number, LLVMValueRef first) {
  if (!LLVMIsAConstantInt(number))
    return false;
  int64_t call = LLVMConstIntGetSExtValue(number);
  if (first && LLVMIsAConstantInt(first))
    return ld_kind_of_call(call, LLVMConstIntGetSExtValue(first)) == LD_IS_HARMLESS;
  return call != SYS_prctl && call != SYS_rt_sigaction &&
         ld_kind_of_call(call, 0) == LD_IS_HARMLESS;
}

/* Leaves the call as it is if it is harmless. */
static bool announce(const ld_emitter *e, const wrapper *w, LLVMValueRef function,
                     LLVMValueRef call) {
  LLVMBuilderRef builder = ld_builder_before(e, call);
  LLVMValueRef number =
      w->number == ANY ? integer_argument(e, builder, call, 0) : ld_i64(e, w->number);
  LLVMValueRef first =
      is_known_harmless(number, NULL) ? NULL : integer_argument(e, builder, call, w->number == ANY);
  bool matters = !is_known_harmless(number, first);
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
        (w->number == SYS_rt_sigaction && !uses_long_jumps(output->module)))
      continue;
    ld_values calls = possible_calls(output, function);
    LD_EACH (call, calls)
      if (!ld_is_freestanding(LLVMGetBasicBlockParent(LLVMGetInstructionParent(*call))) &&
          LLVMCountParamTypes(LLVMGetCalledFunctionType(*call)) == w->parameters)
        any |= announce(&e, w, function, *call);
  }
  return any;
}
