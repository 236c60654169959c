/* Reads the kernel's files in /proc and /sys, with no allocation. */
#ifndef LD_RUNTIME_FILES_H
#define LD_RUNTIME_FILES_H

#include "runtime/system.h"

/* False to stop. A long line is cut short. */
typedef bool ld_line_reader(char *line, void *argument);
/* The path is the three parts together. False if there is no such file. */
bool ld_read_lines(const char *start, const char *middle, const char *end, ld_line_reader *read,
                   void *argument);

/* Skips blanks, and then a number in that base. 0 if there is none. */
uint64_t ld_next_number(const char **text, unsigned base);

/* Those of the process, with any that have ended but not been removed; 0 without /proc. */
int ld_count_threads(void);

/* Runs `action`, which may open files, so that the program's other threads cannot tell by the
 * descriptors that they get. `own` threads are the runtime's. Signals must be blocked, and the
 * stack large. False if it could not be run. */
bool ld_open_privately(ld_action *action, void *argument, int own);
/* Gives the calling thread an empty table of descriptors. */
void ld_leave_descriptors(void);

#endif
