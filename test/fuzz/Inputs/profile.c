/* A libFuzzer target: any bytes are refused, or give a profile that can be judged, merged in either
 * order, and written so that it reads back the same. */
#include "profile/profile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "failed: %s\n", what);
    abort();
  }
}

static ld_json *parse(const char *text, size_t length) {
  char *error = NULL;
  ld_json *document = ld_json_parse(text, length, &error);
  require(!document != !error, "there is a document or an error");
  free(error);
  return document;
}

/* Adds the document once for each weight up to a 0. Returns NULL if it is refused. */
static const char *merged(ld_arena *arena, const ld_json *document, const int64_t *weights) {
  ld_profile profile = {.arena = arena};
  for (; *weights; weights++)
    if (ld_add_profile(&profile, document, *weights))
      return NULL;
  if (!ld_finish_profile(&profile))
    return NULL;
  LD_EACH (loop, profile.loops) {
    require(ld_find_loop(&profile, loop->unit, loop->symbol, loop->hash) == loop, "it is found");
    require(ld_chunk_of(loop) > 0, "a chunk has iterations");
    const char *reasons = ld_judge(arena, loop).reasons;
    require(!strstr(reasons, " nan") && !strstr(reasons, " inf") && !strstr(reasons, " -"),
            "the figures are finite and not negative");
  }
  char *text = ld_profile_text(&profile);
  const char *kept = ld_format(arena, "%s", text);
  free(text);
  return kept;
}

static bool same(const char *a, const char *b) { return a && b && !strcmp(a, b); }

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
  ld_arena arena = {0};
  ld_json *document = parse((const char *)bytes, count);
  const char *text = document ? merged(&arena, document, (int64_t[]){1, LD_MAX_WEIGHT, 0}) : NULL;
  if (text) {
    require(same(text, merged(&arena, document, (int64_t[]){LD_MAX_WEIGHT, 1, 0})),
            "order does not matter");
    ld_json *written = parse(text, strlen(text));
    require(same(text, merged(&arena, written, (int64_t[]){1, 0})), "it reads back the same");
    ld_json_dispose(written);
  }
  ld_json_dispose(document);
  ld_arena_release(&arena);
  return 0;
}
