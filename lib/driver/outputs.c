#include "driver/driver.h"

#include "report/section.h"
#include "support/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool ld_open_outputs(ld_outputs *outputs, LLVMModuleRef module, const ld_options *options) {
  *outputs = (ld_outputs){.options = options, .module = module};
  if (*options->report || options->embeds_report)
    outputs->json = ld_start_report();
  if (*options->dot && (outputs->dot = open_memstream(&outputs->dot_text, &outputs->dot_length)))
    ld_start_dot(outputs->dot);
  return outputs->json || outputs->dot;
}

void ld_add_to_outputs(ld_outputs *outputs, ld_findings findings) {
  outputs->totals.independent += findings.listing->totals.independent;
  outputs->totals.must += findings.listing->totals.must;
  outputs->totals.may += findings.listing->totals.may;
  if (outputs->json)
    ld_report_findings(outputs->json, findings);
  if (outputs->dot)
    ld_draw_findings(outputs->dot, findings, ++outputs->functions);
}

static uint32_t add_to_hash(uint32_t hash, const char *text) {
  for (; *text; text++)
    hash = (hash ^ (unsigned char)*text) * 16777619U;
  return hash;
}

/* In a folder, the file is named after the source, with a hash that tells apart sources of the same
 * name in different places. */
static const char *file_for(ld_arena *arena, const ld_outputs *outputs, const char *path,
                            const char *extension) {
  struct stat status;
  if (path[strlen(path) - 1] == '/')
    mkdir(path, 0777);
  if (stat(path, &status) || !S_ISDIR(status.st_mode))
    return path;
  size_t length;
  const char *text = LLVMGetSourceFileName(outputs->module, &length);
  const char *source = ld_format(arena, "%.*s", (int)length, text), *slash = strrchr(source, '/');
  bool links = outputs->options->phase == LD_AT_LINK;
  char *whole = realpath(source, NULL);
  uint32_t hash = add_to_hash(2166136261U, whole ? whole : source);
  free(whole);
  /* Every program's joined module has the same name. */
  LD_EACH_FUNCTION (function, outputs->module)
    hash = links && !strcmp(source, "ld-temp.o") && !LLVMIsDeclaration(function)
               ? add_to_hash(hash, ld_ir_name(function))
               : hash;
  return ld_format(arena, "%s/%s.%08x.%s%s", path, slash ? slash + 1 : source, hash,
                   links ? "link." : "", extension);
}

static void write_file(const ld_outputs *outputs, const char *path, const char *extension,
                       const char *text) {
  ld_arena arena = {0};
  path = file_for(&arena, outputs, path, extension);
  if (!text || !ld_save(&arena, path, text))
    ld_error(LLVMGetModuleContext(outputs->module),
             ld_format(&arena, "loopdep: cannot write '%s': %s", path, strerror(errno)));
  ld_arena_release(&arena);
}

static void embed(LLVMModuleRef module, const char *text) {
  LLVMValueRef value =
      LLVMConstStringInContext2(LLVMGetModuleContext(module), text, strlen(text), false);
  LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(value), "loopdep.report");
  LLVMSetInitializer(global, value);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  LLVMSetSection(global, LD_REPORT_SECTION);
  ld_keep_global(global);
}

void ld_close_outputs(ld_outputs *outputs) {
  if (outputs->json) {
    char *text = ld_finish_report(outputs->json, outputs->totals);
    if (*outputs->options->report)
      write_file(outputs, outputs->options->report, "json", text);
    if (outputs->options->embeds_report)
      embed(outputs->module, text);
    free(text);
  }
  if (outputs->dot) {
    ld_finish_dot(outputs->dot);
    fclose(outputs->dot);
  }
  if (*outputs->options->dot)
    write_file(outputs, outputs->options->dot, "dot", outputs->dot_text);
  free(outputs->dot_text);
}

void ld_write_ptx(const ld_outputs *outputs, const char *text) {
  write_file(outputs, outputs->options->ptx, "ptx", text);
}
