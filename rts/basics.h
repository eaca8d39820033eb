// The little of Cmm.h that every program's start-up needs. Reading all of it would slow each compile.
#pragma once

#ifndef W_
#define W_              bits64
#define RET_SMALL       30
#define UPDATE_FRAME    33
#define CATCH_FRAME     34
#define UNDERFLOW_FRAME 35
#define STOP_FRAME      36
#endif
