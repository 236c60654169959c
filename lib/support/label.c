#include "support/label.h"

void ld_write_label(FILE *out, const char *text) {
  fputs("label=\"", out);
  for (; *text; text++) {
    if (*text == '\n')
      fputs("\\n", out);
    else if (*text == '&')
      fputs("&amp;", out);
    else
      fprintf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
  }
  fputc('"', out);
}
