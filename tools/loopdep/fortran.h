/* What the files behind `loopdep explain` for Fortran share.
 *
 * flang looks for module files in its working folder before any other, and writes them there. So
 * each source is compiled in an empty folder of its own, and searches those of the sources that it
 * needs before the build's, whose module files may be stale or gfortran's. */
#ifndef LD_TOOL_FORTRAN_H
#define LD_TOOL_FORTRAN_H

#include "tool.h"

/* In lower case. A submodule is "module:submodule". */
typedef struct {
  words defined, used;
} module_names;

/* A command's flags, sorted by what flang is to do with them. Paths are absolute. */
typedef struct {
  words plain;
  words searched;     /* The build's folders of module files and included files. */
  const char *output; /* Where the build writes module files. */
} flang_flags;

typedef struct fortran_source {
  const command *command;
  const char *path, *folder; /* Absolute; the folder is its own. */
  flang_flags flags;
  module_names as_written, preprocessed;
  bool is_preprocessed, is_resolved, has_module_files, has_failed;
  words needed; /* The folders of the sources whose modules it uses, directly or not. */
} fortran_source;

typedef struct {
  ld_arena *arena;
  const char *folder;
  LD_LIST(fortran_source) sources;
  words accepted, rejected; /* Flags that flang has been asked about. */
  words installed;          /* Modules that it has found by itself. */
} fortran_project;

/* flang.c */
/* Complains if Fortran cannot be compiled. */
bool find_flang(fortran_project *project);
flang_flags translate_flags(fortran_project *project, const command *what);
/* Compiles `path` as it would the source. */
invocation flang_invocation(ld_arena *arena, const fortran_source *source, const char *path);
bool flang_finds_module(fortran_project *project, const fortran_source *source, const char *name);
void mention_rejected_flags(const fortran_project *project);

/* statements.c: a file that cannot be read has none. */
module_names scan_modules(ld_arena *arena, const char *path);

/* modules.c */
fortran_project open_project(ld_arena *arena, commands all, const char *folder);
/* Makes the module files that the source needs, and says how to compile it; or complains. */
bool prepare_fortran(fortran_project *project, const command *what, invocation *how);

#endif
