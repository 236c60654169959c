/* How much is left of the caller's stack cannot be known: it may be a coroutine's, and even lie
 * within the thread's own. So whatever needs more than a few hundred bytes runs on another. */
#ifndef LD_RUNTIME_STACK_H
#define LD_RUNTIME_STACK_H

#include "runtime/system.h"

enum { LD_LEAST_STACK = 8 << 20 };

/* `top` is the end of that stack, and aligned. */
void ld_call_on_stack(void *argument, ld_action *action, char *top);
/* For the runtime's own work: on a large stack, with signals blocked. It keeps errno. False if
 * there is no memory. */
bool ld_call_aside(ld_action *action, void *argument);
/* At least what is left of the calling thread's stack. */
uint64_t ld_most_stack_left(void);
/* Has a signal's handler led to that frame? Not knowing is a yes. It needs a large stack. */
bool ld_is_in_handler(const void *frame);

#endif
