/* The machine and program of stackvm, as direct-threaded code: each instruction holds the address of a label. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 3500000; /* greatest common divisors to take */

typedef struct { void *op; word k; } Instruction;

#define I(op, k) {&&op, k},
#define NEXT k = pc->k; goto *pc++->op
#define BINARY(result) sp--; a = sp[0]; b = sp[1]; *sp = result; NEXT

static word run(word *vars, word *sp) {
  static Instruction program[] = {
    I(PUSH, 0) I(SET, 1)
    I(GET, 0) I(JZ, 40)
    I(GET, 0) I(SET, 2) I(PUSH, 1000) I(SET, 3)
    I(GET, 3) I(JZ, 19)
    I(GET, 2) I(GET, 3) I(DUP, 0) I(SET, 2) I(MOD, 0) I(SET, 3) I(JMP, 8)
    I(HALT, 0) I(HALT, 0)
    I(GET, 1) I(PUSH, 3) I(MUL, 0) I(GET, 2) I(ADD, 0) I(SET, 1)
    I(GET, 2) I(PUSH, 10) I(LESS, 0) I(JZ, 35)
    I(GET, 1) I(GET, 0) I(XOR, 0) I(PUSH, 7) I(ADD, 0) I(SET, 1)
    I(GET, 0) I(PUSH, 1) I(SUB, 0) I(SET, 0) I(JMP, 2)
    I(GET, 1) I(HALT, 0)
  };
  const Instruction *pc = program;
  word k, a, b;
  NEXT;
PUSH: *++sp = k; NEXT;
GET: *++sp = vars[k]; NEXT;
SET: vars[k] = *sp--; NEXT;
DUP: sp[1] = sp[0]; sp++; NEXT;
ADD: BINARY(a + b);
SUB: BINARY(a - b);
MUL: BINARY(a * b);
MOD: BINARY(a % b);
XOR: BINARY(a ^ b);
LESS: BINARY(a < b);
JZ: if (*sp-- == 0) pc = program + k; NEXT;
JMP: pc = program + k; NEXT;
HALT: return *sp;
}

int main(void) {
  word *vars = calloc(4, 8), *stack = calloc(16, 8);
  vars[0] = input;
  printf("%lu\n", run(vars, stack));
  return 0;
}
