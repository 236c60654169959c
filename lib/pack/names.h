/* How the plugin knows what it has put into a module. */
#ifndef LD_PACK_NAMES_H
#define LD_PACK_NAMES_H

/* Marks the runtime's functions, generated ones, and the loops that stay behind as fallbacks. */
#define LD_DONE "loopdep.done"
/* Marks a generated function that stands for a nest and does nothing but compute, with or without
 * threads. */
#define LD_QUIET "loopdep.quiet"
/* Marks a call that does, as far as the program can tell, what the loop after it would, or nothing.
 */
#define LD_STAND_IN "loopdep.stand-in"
/* Marks the calls of the GPU's runtime, and of a kernel's dispatch. */
#define LD_FOR_GPU "loopdep.gpu"
/* Eight hexadecimal digits and a dot follow it in each of the runtime's names. */
#define LD_RUNTIME_PREFIX "__loopdep."

/* Marks a definition from lib/lent in C. Its summary says all that there is to know. */
#define LD_STANDS_FOR_LIBRARY "loopdep-stands-for-library"

#endif
