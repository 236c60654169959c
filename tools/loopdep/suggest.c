/* `loopdep suggest`. */
#include "suggest.h"

#include "fortran.h"
#include "report.h"
#include "support/source.h"

#include <errno.h>
#include <llvm-c/Core.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  ld_arena *arena;
  const request *request;
  const char *folder, *file;
  statistics runs;
  invocation how;
  source_text source;
  suggestions loops; /* In the order of their lines. */
} task;

static bool read_source(task *t) {
  LLVMMemoryBufferRef file;
  char *error = NULL;
  bool ok = !LLVMCreateMemoryBufferWithContentsOfFile(t->file, &file, &error) ||
            complain("cannot read '%s': %s", t->file, error);
  LLVMDisposeMessage(error);
  if (!ok)
    return false;
  const char *text = LLVMGetBufferStart(file);
  ok = strlen(text) == LLVMGetBufferSize(file) || complain("'%s' has a null byte", t->file);
  for (size_t length; *text; text += length) {
    length = strcspn(text, "\n");
    length += text[length] != 0;
    LD_PUSH(t->arena, t->source.lines, ld_format(t->arena, "%.*s", (int)length, text));
  }
  LLVMDisposeMemoryBuffer(file);
  return ok;
}

/* The caller disposes of it. flang tags accesses only when it optimizes, and has no flag that
 * leaves out LLVM's passes. */
static ld_json *ask_plugin(const task *t) {
  ld_arena *arena = t->arena;
  const char *code = ld_path_in(arena, t->folder, "plain.bc");
  const char *path = ld_path_in(arena, t->folder, "clauses.json");
  words front = {0}, back = {0};
  add_words(arena, &front, WORDS("-g", "-fno-openmp", "-c", "-emit-llvm", "-o", code));
  add_words(arena, &front,
            t->source.is_fortran ? WORDS("-O2", "-mllvm", "-opt-bisect-limit=0", "-mllvm",
                                         "-opt-bisect-verbose=false")
                                 : WORDS("-O2", "-Xclang", "-disable-llvm-passes"));
  add_words(arena, &back,
            WORDS("-O0", "-fno-discard-value-names", "-c", "-emit-llvm", "-o",
                  ld_path_in(arena, t->folder, "used.bc"),
                  ld_format(arena, "-fpass-plugin=%s", plugin_path(arena)), "-mllvm",
                  ld_format(arena, "-loopdep-clauses=%s", path)));
  if (LD_NEEDS_FPLUGIN)
    LD_PUSH(arena, back, ld_format(arena, "-fplugin=%s", plugin_path(arena)));
  if (t->request->takes_all)
    add_words(arena, &back, WORDS("-mllvm", "-loopdep-force"));
  invocation second = {t->folder, t->file, WORDS(compiler_path(arena, "clang"), code), C_OR_CPP};
  ld_json *facts = NULL;
  char *error = NULL;
  if (compile(arena, t->how, front) && compile(arena, second, back) &&
      !(facts = ld_json_read(path, &error, &(bool){false})))
    complain("the compiler wrote no report for '%s'", t->file);
  free(error);
  return facts;
}

static bool is_at_or_in(const suggestion *loop, int64_t line) {
  const ld_json *around = ld_json_member(loop->facts, "around");
  for (int k = 0; k < ld_json_length(around); k++)
    if (ld_json_number(ld_json_element(around, k)) == line)
      return true;
  return loop->line == line;
}

/* Does it, or a loop around it, have a hundredth of the time that the statistics account for? */
static bool matters(const task *t, const suggestion *loop) {
  const char *name = ld_format(t->arena, "%s:", basename(t->file));
  double all = 0, own = 0;
  LD_EACH (run, t->runs.lines) {
    const char *at = strstr(run->place, name);
    all += run->measured.self.all;
    if (at && (at == run->place || at[-1] == '/') &&
        is_at_or_in(loop, strtol(at + strlen(name), NULL, 10)))
      own += run->measured.time.all;
  }
  return !t->runs.lines.count || (own > 0 && own >= all / 100);
}

static suggestion judge(const task *t, const ld_json *facts, const char *obstacle) {
  suggestion loop = {facts, (int)ld_json_number(ld_json_member(facts, "line")),
                     (int)ld_json_number(ld_json_member(facts, "column")), obstacle};
  if (!loop.obstacle)
    loop.obstacle = text_of(t->arena, ld_json_member(facts, "obstacle"));
  if (!loop.obstacle)
    loop.obstacle = check_form(&t->source, &loop);
  if (!loop.obstacle && !matters(t, &loop))
    loop.obstacle = "the statistics give it less than 1% of the time";
  if (!loop.obstacle)
    write_directive(&t->source, t->request, &loop);
  return loop;
}

/* A template has a copy of the loop for each instantiation. */
static void add_copy(task *t, suggestion copy) {
  LD_EACH (loop, t->loops) {
    if (loop->line != copy.line || loop->column != copy.column)
      continue;
    loop->has_copies = true;
    if (!loop->obstacle && (copy.obstacle || strcmp(copy.added, loop->added) != 0))
      loop->obstacle = copy.obstacle ? copy.obstacle : "its copies need different directives";
    return;
  }
  LD_PUSH(t->arena, t->loops, copy);
}

static int compare_loops(const void *a, const void *b) {
  const suggestion *x = a, *y = b;
  return x->line != y->line ? x->line - y->line : x->column - y->column;
}

static void judge_all(task *t, const ld_json *all) {
  const char *obstacle = check_file(&t->source);
  for (int k = 0; k < ld_json_length(all); k++) {
    const ld_json *facts = ld_json_element(all, k);
    if (same_file(t->file, ld_path_in(t->arena, member_text(t->arena, facts, "directory"),
                                      member_text(t->arena, facts, "file"))))
      add_copy(t, judge(t, facts, obstacle));
  }
  if (t->loops.count)
    qsort(t->loops.items, (size_t)t->loops.count, sizeof *t->loops.items, compare_loops);
}

static bool is_covered(const task *t, const suggestion *loop) {
  for (const suggestion *outer = t->loops.items; outer != loop; outer++)
    if (!outer->obstacle && is_at_or_in(loop, outer->line))
      return true;
  return false;
}

/* Writes the source with the directives of the first `count` loops. NULL if it cannot. */
static const char *write_patched(const task *t, int count) {
  const char *path = ld_path_in(t->arena, t->folder, "patched");
  FILE *out = fopen(path, "w");
  if (!out)
    return NULL;
  for (int k = 0, next = 0; k < t->source.lines.count; k++) {
    for (const suggestion *loop; next < count && (loop = &t->loops.items[next])->line <= k + 1;
         next++)
      if (!loop->obstacle && !is_covered(t, loop))
        fputs(loop->added, out);
    fputs(t->source.lines.items[k], out);
  }
  return fclose(out) ? NULL : path;
}

/* The copy is compiled in place of the source, which is the invocation's last word. */
static bool compiles(const task *t, int count, const char *version) {
  ld_arena *arena = t->arena;
  const char *path = write_patched(t, count), *whole = absolute_path(arena, t->file);
  const char *copy = ld_format(arena, "%s/patched-%s", t->folder, basename(t->file));
  if (!path || rename(path, copy))
    return false;
  invocation how = t->how;
  how.arguments.count--;
  return try_to_compile(
      arena, how,
      WORDS(copy, "-fsyntax-only", "-fopenmp", version ? version : "-w",
            t->source.is_fortran ? "-I" : "-iquote",
            ld_format(arena, "%.*s/", (int)(strrchr(whole, '/') - whole), whole)));
}

/* The compiler knows rules that forms.c does not, as that for constexpr functions. */
static void drop_rejected(task *t) {
  bool any = false;
  LD_EACH (loop, t->loops)
    any |= !loop->obstacle;
  if (!any || compiles(t, t->loops.count, NULL))
    return;
  for (int k = 0; k < t->loops.count; k++) {
    suggestion *loop = &t->loops.items[k];
    if (!loop->obstacle && !is_covered(t, loop) && !compiles(t, k + 1, NULL))
      loop->obstacle = "the file does not compile with -fopenmp and its directive";
  }
}

/* Under OpenMP 4.5, the compiler rejects loops that are not perfectly nested. */
static void collapse_short_loops(task *t) {
  for (int k = 0; k + 1 < t->loops.count; k++) {
    suggestion *outer = &t->loops.items[k], *inner = outer + 1, plain = *outer;
    if (outer->obstacle || inner->obstacle || outer->has_copies || is_covered(t, outer) ||
        !is_at_or_in(inner, outer->line) || !ld_json_is_true(ld_json_member(outer->facts, "few")) ||
        !can_collapse(&t->source, outer, inner))
      continue;
    outer->is_collapsed = true;
    write_directive(&t->source, t->request, outer);
    if (!compiles(t, k + 1, "-fopenmp-version=45"))
      *outer = plain;
  }
}

/* As patch reads it, which takes no absolute path. */
static const char *label_for(ld_arena *arena, const char *file) {
  char *real = realpath(file, NULL);
  const char *path = short_path(arena, ld_format(arena, "%s", real ? real : file)), *text = "";
  free(real);
  if (*path == '/')
    complain("note: '%s' is outside the current folder; apply the patch with -d / -p1", file);
  bool is_plain = true;
  for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
    bool is_odd = *at < ' ' || *at == '"' || *at == '\\';
    is_plain &= !is_odd && *at != ' ';
    text = ld_format(arena, is_odd ? "%s\\%03o" : "%s%c", text, *at);
  }
  return is_plain ? text : ld_format(arena, "\"%s\"", text);
}

static bool print_patch(const task *t) {
  bool any = false;
  LD_EACH (loop, t->loops) {
    any |= !loop->obstacle;
    if (loop->obstacle && !is_covered(t, loop))
      fprintf(stderr, "%s:%d: no directive: %s\n", printable(t->arena, t->file), loop->line,
              printable(t->arena, loop->obstacle));
  }
  if (!any)
    return true;
  const char *path = write_patched(t, t->loops.count), *label = label_for(t->arena, t->file);
  if (!path)
    return complain("cannot write in '%s': %s", t->folder, strerror(errno));
  /* diff fails when the files differ, so its output is the only sign of success. */
  FILE *patch = fopen(ld_path_in(t->arena, t->folder, "patch"), "w+");
  if (!patch)
    return complain("cannot write in '%s': %s", t->folder, strerror(errno));
  run_program(
      t->arena,
      WORDS("diff", "-a", "-u", "-L", label, "-L", label, absolute_path(t->arena, t->file), path),
      "", -1, fileno(patch), false);
  bool ok = !fseek(patch, 0, SEEK_SET), is_empty = true;
  for (int c; ok && (c = getc(patch)) != EOF; is_empty = false)
    putchar(c);
  fclose(patch);
  return !is_empty || complain("cannot run diff");
}

static bool suggest_for(task t, fortran_project *project, const command *what) {
  t.file = what->file;
  t.source = (source_text){.arena = t.arena, .is_fortran = language_of(what) == FORTRAN};
  t.source.is_fixed_form = t.source.is_fortran && !has_word(what->flags, "-ffree-form") &&
                           (is_fixed_form(what) || has_word(what->flags, "-ffixed-form"));
  if (!read_source(&t))
    return false;
  if (language_of(what) == OTHER_LANGUAGE)
    return complain("'%s' is not known to be C, C++ or Fortran; if it is, put -x c, -x c++ or "
                    "-x f95 after --",
                    t.file);
  if (!t.source.is_fortran)
    t.how = clang_invocation(t.arena, what, t.folder);
  else if (!prepare_fortran(project, what, &t.how))
    return false;
  ld_json *facts = ask_plugin(&t);
  if (!facts)
    return false;
  judge_all(&t, facts);
  drop_rejected(&t);
  collapse_short_loops(&t);
  bool ok = print_patch(&t);
  ld_json_dispose(facts);
  return ok;
}

int suggest(ld_arena *arena, const request *r) {
  task t = {.arena = arena, .request = r};
  commands all = {0};
  LD_EACH (path, r->statistics)
    if (!read_timings(arena, *path, &t.runs))
      return STATUS_FAILED;
  LD_EACH (file, r->files)
    LD_PUSH(arena, all, (command){.directory = "", .file = *file, .is_asked_for = true});
  LD_EACH (each, all)
    add_flags(arena, each, r->flags);
  scratch folder;
  if (!open_scratch(arena, &folder))
    return STATUS_FAILED;
  confine_writes(folder.path);
  t.folder = folder.path;
  fortran_project project = open_project(arena, all, folder.path);
  bool ok = true;
  LD_EACH (each, all)
    ok &= suggest_for(t, &project, each);
  mention_rejected_flags(&project);
  close_scratch(&folder);
  return ok ? STATUS_OK : STATUS_FAILED;
}
