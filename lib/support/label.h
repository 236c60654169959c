/* Text in Graphviz's language. */
#ifndef LD_SUPPORT_LABEL_H
#define LD_SUPPORT_LABEL_H

#include <stdio.h>

/* Writes the attribute `label`, so that `text` is shown as it is. */
void ld_write_label(FILE *out, const char *text);

#endif
