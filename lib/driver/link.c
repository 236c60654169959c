/* The node `loopdep.options` has an entry for each compilation that had any: the numbers below, and
 * the folders for reports and graphs. */
#include "driver/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char NODE[] = "loopdep.options";

enum {
  IDLE,
  FORCE,
  ALWAYS_SPECULATES,
  EMBEDS_REPORT,
  DISABLED,
  BUFFER_KIB,
  NUMBERS,
  REPORT = NUMBERS,
  DOT,
  FIELDS
};

/* A single file is the compiler's, and the link may run in another folder. */
static LLVMMetadataRef absolute_folder(LLVMContextRef context, const char *path, bool *any) {
  struct stat status;
  char *real = !stat(path, &status) && S_ISDIR(status.st_mode) ? realpath(path, NULL) : NULL;
  LLVMMetadataRef text = LLVMMDStringInContext2(context, real, real ? strlen(real) : 0);
  *any |= real != NULL;
  free(real);
  return text;
}

bool ld_pass_options_on(LLVMModuleRef module, const ld_options *options) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  const unsigned numbers[NUMBERS] = {[IDLE] = options->instruments || options->bisect >= 0,
                                     [FORCE] = options->force,
                                     [ALWAYS_SPECULATES] = options->always_speculates,
                                     [EMBEDS_REPORT] = options->embeds_report,
                                     [DISABLED] = options->disabled,
                                     [BUFFER_KIB] = options->buffer_kib};
  LLVMMetadataRef fields[FIELDS];
  bool any = false;
  for (int k = 0; k < NUMBERS; k++) {
    fields[k] =
        LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), numbers[k], false));
    any |= numbers[k] != 0;
  }
  fields[REPORT] = absolute_folder(context, options->report, &any);
  fields[DOT] = absolute_folder(context, options->dot, &any);
  if (any)
    LLVMAddNamedMetadataOperand(
        module, NODE, LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, fields, FIELDS)));
  return any;
}

static const char *first_path(ld_arena *arena, const char *known, LLVMValueRef field) {
  unsigned length;
  const char *text = LLVMGetMDString(field, &length);
  return *known || !text ? known : ld_format(arena, "%.*s", (int)length, text);
}

bool ld_take_options_over(ld_arena *arena, LLVMModuleRef module, ld_options *options) {
  unsigned count = LLVMGetNamedMetadataNumOperands(module, NODE), numbers[NUMBERS] = {0};
  LLVMValueRef *entries = LD_NEW_ARRAY(arena, LLVMValueRef, count);
  LLVMGetNamedMetadataOperands(module, NODE, entries);
  for (unsigned entry = 0; entry < count; entry++) {
    LLVMValueRef fields[FIELDS];
    if (LLVMGetMDNodeNumOperands(entries[entry]) != FIELDS)
      continue;
    LLVMGetMDNodeOperands(entries[entry], fields);
    for (int k = 0; k < NUMBERS; k++)
      if (LLVMIsAConstantInt(fields[k]) && (k != BUFFER_KIB || !numbers[k]))
        numbers[k] |= (unsigned)LLVMConstIntGetZExtValue(fields[k]);
    options->report = first_path(arena, options->report, fields[REPORT]);
    options->dot = first_path(arena, options->dot, fields[DOT]);
  }
  options->force |= numbers[FORCE] != 0;
  options->always_speculates |= numbers[ALWAYS_SPECULATES] != 0;
  options->embeds_report |= numbers[EMBEDS_REPORT] != 0;
  options->disabled |= numbers[DISABLED];
  options->buffer_kib = options->buffer_kib ? options->buffer_kib : numbers[BUFFER_KIB];
  return !numbers[IDLE];
}
