/* print<loopdep> */
#include "driver/driver.h"

static bool has_promotable_variables(LLVMValueRef function) {
  LD_EACH_INSTRUCTION (variable, LLVMGetEntryBasicBlock(function))
    if (LLVMIsAAllocaInst(variable) && LLVMGetFirstUse(variable) && ld_is_promotable(variable))
      return true;
  return false;
}

void ld_hint_at_form(LLVMValueRef function) {
  if (ld_has_attribute(function, "optnone"))
    fprintf(stderr,
            "loopdep: hint: '%s' is optnone, so that passes leave it alone; compile with "
            "-O1 -Xclang -disable-llvm-passes, and run mem2reg first\n",
            ld_ir_name(function));
  else if (has_promotable_variables(function))
    fprintf(stderr, "loopdep: hint: '%s' keeps its variables in memory; run mem2reg first\n",
            ld_ir_name(function));
}

static bool is_printed(LLVMValueRef function) {
  return ld_has_own_loops(function) && ld_is_in_print_list(function);
}

static void print(ld_analyses *analyses, LLVMValueRef function, const ld_profile *profile,
                  ld_outputs *outputs) {
  ld_job job = {.original = function, .profile = profile};
  ld_hint_at_form(function);
  ld_start_job(&job, analyses, function, true);
  ld_decide(&job, outputs->options, false);
  ld_findings findings = {ld_analyze(&job), job.verdicts.items};
  ld_print_findings(stderr, findings);
  ld_add_to_outputs(outputs, findings);
  ld_end_job(&job);
}

void ld_print_module(ld_analyses *analyses, LLVMModuleRef module, const ld_options *options) {
  ld_arena arena = {0};
  const ld_profile *profile = ld_read_given_profile(&arena, module, options);
  ld_outputs outputs;
  ld_open_outputs(&outputs, module, options);
  LD_EACH_FUNCTION (function, module)
    if (is_printed(function))
      print(analyses, function, profile, &outputs);
  fputs("total ", stderr);
  ld_print_totals(stderr, outputs.totals);
  ld_close_outputs(&outputs);
  ld_arena_release(&arena);
}

void ld_print_function(ld_analyses *analyses, LLVMValueRef function, const ld_options *options) {
  ld_arena arena = {0};
  if (*options->report || *options->dot || options->embeds_report)
    ld_error(LLVMGetValueContext(function), "loopdep: a report needs the whole module, as in "
                                            "-passes='function(mem2reg),print<loopdep>'");
  else if (is_printed(function))
    print(analyses, function, ld_read_given_profile(&arena, LLVMGetGlobalParent(function), options),
          &(ld_outputs){.options = options});
  ld_arena_release(&arena);
}
