/* The operators of reductions and scans. */
#ifndef LD_IR_OPERATOR_H
#define LD_IR_OPERATOR_H

typedef enum {
  LD_OP_NONE,
  LD_OP_ADD,
  LD_OP_MUL,
  LD_OP_AND,
  LD_OP_OR,
  LD_OP_XOR,
  LD_OP_MIN,
  LD_OP_MAX,
  LD_OP_UMIN,
  LD_OP_UMAX,
  LD_OP_LAST,   /* Keeps the value that was assigned last. */
  LD_OP_LINEAR, /* x = a * x + b; only an LD_RECURRENT variable has it. */
} ld_operator;

#endif
