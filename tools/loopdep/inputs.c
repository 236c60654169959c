/* Reads JSON reports, from files, folders and objects. */
#include "report.h"

#include "report/section.h"
#include "support/source.h"

#include <dirent.h>
#include <errno.h>
#include <llvm-c/Core.h>
#include <llvm-c/Object.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NEWEST_REPORT = 1 };

static bool add_document(ld_arena *arena, const char *path, const char *text, size_t length,
                         documents *found) {
  char *error = NULL;
  ld_json *report = ld_json_parse(text, length, &error);
  bool ok = report || complain("cannot read '%s': %s", path, error);
  free(error);
  if (!ok)
    return false;
  LD_PUSH(arena, *found, report);
  int64_t version = ld_json_count(ld_json_member(report, "version"));
  if (ld_json_member(report, "format"))
    return complain("'%s' is not a report; if it is a profile, put --profile before it", path);
  if (version > NEWEST_REPORT)
    return complain("'%s' is from a newer loopdep", path);
  return (version > 0 && ld_json_length(ld_json_member(report, "loops")) >= 0) ||
         complain("'%s' is not a report of -loopdep-report", path);
}

static bool add_embedded(ld_arena *arena, const char *path, LLVMMemoryBufferRef file,
                         documents *found) {
  char *error = NULL;
  LLVMBinaryRef binary = LLVMCreateBinary(file, NULL, &error);
  bool ok = binary || complain("cannot read '%s': %s", path, error);
  LLVMDisposeMessage(error);
  if (!ok)
    return false;
  int before = found->count;
  LLVMSectionIteratorRef section = LLVMObjectFileCopySectionIterator(binary);
  for (; section && !LLVMObjectFileIsSectionIteratorAtEnd(binary, section);
       LLVMMoveToNextSection(section)) {
    if (!LLVMGetSectionName(section) || strcmp(LLVMGetSectionName(section), LD_REPORT_SECTION) != 0)
      continue;
    const char *text = LLVMGetSectionContents(section), *end = text + LLVMGetSectionSize(section);
    for (size_t length; ok && text < end; text += length + 1)
      if ((length = strnlen(text, (size_t)(end - text))))
        ok = add_document(arena, path, text, length, found);
  }
  LLVMDisposeSectionIterator(section);
  LLVMDisposeBinary(binary);
  return ok &&
         (found->count > before ||
          complain("'%s' holds no report; compile it with -mllvm -loopdep-embed-report", path));
}

static bool add_file(ld_arena *arena, const char *path, documents *found) {
  static const char ELF[] = "\177ELF";
  LLVMMemoryBufferRef file;
  char *error = NULL;
  bool ok = !LLVMCreateMemoryBufferWithContentsOfFile(path, &file, &error) ||
            complain("cannot read '%s': %s", path, error);
  LLVMDisposeMessage(error);
  if (!ok)
    return false;
  const char *text = LLVMGetBufferStart(file);
  ok = strncmp(text, ELF, strlen(ELF))
           ? add_document(arena, path, text, LLVMGetBufferSize(file), found)
           : add_embedded(arena, path, file, found);
  LLVMDisposeMemoryBuffer(file);
  return ok;
}

static int is_report_name(const struct dirent *entry) {
  const char *ending = strrchr(entry->d_name, '.');
  return entry->d_name[0] != '.' && ending && !strcmp(ending, ".json");
}

bool read_reports(ld_arena *arena, const char *path, documents *found) {
  struct stat status;
  if (stat(path, &status) || !S_ISDIR(status.st_mode))
    return add_file(arena, path, found);
  struct dirent **entries = NULL;
  int count = scandir(path, &entries, is_report_name, alphasort);
  bool ok = count > 0 || complain("cannot read '%s': %s", path,
                                  count ? strerror(errno) : "it holds no .json file");
  for (int k = 0; k < count; k++) {
    ok = ok && add_file(arena, ld_path_in(arena, path, entries[k]->d_name), found);
    free(entries[k]);
  }
  free(entries);
  return ok;
}
