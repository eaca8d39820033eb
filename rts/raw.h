// Lets a raw entry run Cmm that needs no register table.
#pragma once

#define START_ON_STACK(top) \
  BaseReg = 0;              \
  SpLim = 0;                \
  Hp = 0;                   \
  Sp = top

// An entry that calls Cmm reserves 16 KiB of C stack for spills, of which the runtime needs only the lowest few words.
#define START_ON_C_STACK() START_ON_STACK(MachSp + 15 * 1024)
