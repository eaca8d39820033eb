// The little of Cmm.h that every program's start-up needs. Reading all of it would slow each compile.
#pragma once

#ifndef W_
#define W_ bits64
#endif
