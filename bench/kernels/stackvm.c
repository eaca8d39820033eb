/* A stack machine dispatched by a switch in a loop. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 3500000; /* greatest common divisors to take */

enum { PUSH, GET, SET, DUP, ADD, SUB, MUL, MOD, XOR, LESS, JZ, JMP, HALT };
typedef struct { uint16_t op, k; } Instruction;

#define I(op, k) {op, k},
#define BINARY(result) { sp--; word a = sp[0], b = sp[1]; *sp = result; break; }

Instruction program[] = {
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

static word run(const Instruction *code, word *vars, word *sp) {
  for (const Instruction *pc = code;;) {
    word op = pc->op, k = pc->k;
    pc++;
    switch (op) {
      case PUSH: *++sp = k; break;
      case GET: *++sp = vars[k]; break;
      case SET: vars[k] = *sp--; break;
      case DUP: sp[1] = sp[0]; sp++; break;
      case ADD: BINARY(a + b)
      case SUB: BINARY(a - b)
      case MUL: BINARY(a * b)
      case MOD: BINARY(a % b)
      case XOR: BINARY(a ^ b)
      case LESS: BINARY(a < b)
      case JZ: if (*sp-- == 0) pc = code + k; break;
      case JMP: pc = code + k; break;
      default: return *sp;
    }
  }
}

int main(void) {
  word *vars = calloc(4, 8), *stack = calloc(16, 8);
  vars[0] = input;
  printf("%lu\n", run(program, vars, stack));
  return 0;
}
