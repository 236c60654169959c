#include "driver/driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool ld_open_outputs(ld_outputs *outputs, LLVMModuleRef module, const ld_options *options) {
  *outputs = (ld_outputs){.options = options, .module = module};
  if (*options->report)
    outputs->json = ld_start_report();
  if (*options->dot && (outputs->dot = open_memstream(&outputs->dot_text, &outputs->dot_length)))
    ld_start_dot(outputs->dot);
  return outputs->json || outputs->dot;
}

void ld_add_to_outputs(ld_outputs *outputs, ld_findings findings) {
  outputs->totals.independent += findings.graph->totals.independent;
  outputs->totals.must += findings.graph->totals.must;
  outputs->totals.may += findings.graph->totals.may;
  if (outputs->json)
    ld_report_findings(outputs->json, findings);
  if (outputs->dot)
    ld_draw_findings(outputs->dot, findings, ++outputs->functions);
}

/* In a folder, the file is named after the source, with a hash that tells apart sources of the same
 * name in different places. */
static const char *file_for(ld_arena *arena, LLVMModuleRef module, const char *path,
                            const char *extension) {
  struct stat status;
  if (stat(path, &status) || !S_ISDIR(status.st_mode))
    return path;
  size_t length;
  const char *text = LLVMGetSourceFileName(module, &length);
  const char *source = ld_format(arena, "%.*s", (int)length, text), *slash = strrchr(source, '/');
  char *whole = realpath(source, NULL);
  uint32_t hash = 2166136261U;
  for (const char *byte = whole ? whole : source; *byte; byte++)
    hash = (hash ^ (unsigned char)*byte) * 16777619U;
  free(whole);
  return ld_format(arena, "%s/%s.%08x.%s", path, slash ? slash + 1 : source, hash, extension);
}

static void write_file(LLVMModuleRef module, const char *path, const char *extension,
                       const char *text) {
  ld_arena arena = {0};
  path = file_for(&arena, module, path, extension);
  FILE *file = text ? fopen(path, "w") : NULL;
  bool written = file && fputs(text, file) >= 0;
  if ((file && fclose(file)) || !written)
    ld_error(LLVMGetModuleContext(module),
             ld_format(&arena, "loopdep: cannot write '%s': %s", path, strerror(errno)));
  ld_arena_release(&arena);
}

void ld_close_outputs(ld_outputs *outputs) {
  if (outputs->json) {
    char *text = ld_finish_report(outputs->json, outputs->totals);
    write_file(outputs->module, outputs->options->report, "json", text);
    free(text);
  }
  if (outputs->dot) {
    ld_finish_dot(outputs->dot);
    fclose(outputs->dot);
  }
  if (*outputs->options->dot)
    write_file(outputs->module, outputs->options->dot, "dot", outputs->dot_text);
  free(outputs->dot_text);
}
