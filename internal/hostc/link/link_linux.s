//go:build amd64 || arm64

#include "textflag.h"

DATA ·crossCall(SB)/8, $crosscall2(SB)
GLOBL ·crossCall(SB), RODATA, $8
