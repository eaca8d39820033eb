// The standard header. Its names and numbers are GHC's, so that a program can suit both compilers.
#pragma once

#define CMINUSMINUS 1

// Types.
#define W_ bits64
#define P_ gcptr
#define F_ float32
#define D_ float64
#define L_ bits64
#define I8 bits8
#define I16 bits16
#define I32 bits32
#define I64 bits64
#define V16_ bits128
#define V32_ bits256
#define V64_ bits512
#define CBool bits8
#define CInt bits32
#define CLong bits64

// Words.
#define SIZEOF_W 8
#define VECTOR_BYTES %lanes(bits8xN(0))
#define SIZEOF_VOID_P 8
#define SIZEOF_INT 4
#define SIZEOF_LONG 8
#define SIZEOF_StgDouble 8
#define SIZEOF_StgWord64 8
#define WORD_SIZE_IN_BITS 64
#define W_SHIFT 3
#define W_MASK 7
#define NULL (0::bits64)
#define WDS(words) ((words) * SIZEOF_W)
#define BYTES_TO_WDS(bytes) ((bytes) / SIZEOF_W)
#define ROUNDUP_BYTES_TO_WDS(bytes) BYTES_TO_WDS((bytes) + W_MASK)

// Conversions.
#define TO_W_(value) %sx64(value)
#define TO_I64(value) %sx64(value)
#define TO_ZXW_(value) %zx64(value)
#define HALF_W_(word) %lobits32(word)
#define W_TO_INT(word) %lobits32(word)
#define W_TO_LONG(word) (word)

// Shorthands.
#define ccall foreign "C"
#define cmpxchgW cmpxchg64
#define prim_read_barrier prim %read_barrier()
#define prim_write_barrier prim %write_barrier()
#define STRING(label, text) section "rodata" { label: bits8[] text; }

#ifdef DEBUG
#define ASSERT(condition) if (condition) (likely: True) {} else { prim %trap(); }
#define DEBUG_ONLY(statements) statements
#else
#define ASSERT(condition)
#define DEBUG_ONLY(statements)
#endif

// The stack and the heap, counted in words.
#define Sp(index) bits64[Sp + WDS(index)]
#define Hp(index) bits64[Hp + WDS(index)]
#define Sp_adj(words) Sp = Sp + WDS(words)
#define Hp_adj(words) Hp = Hp + WDS(words)

// Objects start with an info pointer, and a pointer to one has spare low bits for a tag.
#define TAG_BITS 3
#define TAG_MASK 7
#define GETTAG(pointer) ((pointer) & TAG_MASK)
#define UNTAG(pointer) ((pointer) & ~TAG_MASK)
#define GET_INFO(object) bits64[object]
#define SET_INFO(object, info) GET_INFO(object) = info
#define ENTRY_LBL(procedure) procedure##_info
#define RET_LBL(procedure) procedure##_info

// The fields of objects. A thunk keeps a word for its value in front of its payload.
#define SIZEOF_StgThunkHeader 16
#define SIZEOF_StgArrBytes 16
#define SIZEOF_StgMutVar 16
#define StgHeader_info(object) bits64[object]
#define StgClosure_payload(object, index) bits64[(object) + SIZEOF_StgHeader + WDS(index)]
#define StgThunk_payload(thunk, index) bits64[(thunk) + SIZEOF_StgThunkHeader + WDS(index)]
#define StgInd_indirectee(object) gcptr[(object) + SIZEOF_StgHeader]
#define StgMutVar_var(object) bits64[(object) + SIZEOF_StgHeader]
#define StgArrBytes_bytes(array) bits64[(array) + SIZEOF_StgHeader]
#define StgArrBytes_payload(array, index) bits64[BYTE_ARR_CTS(array) + WDS(index)]
#define BYTE_ARR_CTS(array) ((array) + SIZEOF_StgArrBytes)
#define BYTE_ARR_WDS(array) ROUNDUP_BYTES_TO_WDS(StgArrBytes_bytes(array))

// The layout word of a frame.
#define BITMAP_SIZE(layout) ((layout) & 63)
#define BITMAP_BITS(layout) ((layout) >> 6)

// Threads, stacks and nursery blocks, as LOAD_THREAD_STATE() and its kin see them. A runtime may
// redefine the offsets. Those in threads and stacks count from the end of the header word.
#define OFFSET_StgTSO_stackobj 16
#define OFFSET_StgStack_stack_size 0
#define OFFSET_StgStack_sp 8
#define OFFSET_StgStack_stack 16
#define RESERVED_STACK_WORDS 21
#define OFFSET_bdescr_start 0
#define OFFSET_bdescr_free 8
#define OFFSET_bdescr_link 16
#define OFFSET_bdescr_blocks 48
#define BLOCK_SIZE 4096
#define StgTSO_stackobj(thread) bits64[(thread) + SIZEOF_StgHeader + OFFSET_StgTSO_stackobj]
#define StgStack_stack_size(stack) bits32[(stack) + SIZEOF_StgHeader + OFFSET_StgStack_stack_size]
#define StgStack_sp(stack) bits64[(stack) + SIZEOF_StgHeader + OFFSET_StgStack_sp]
#define bdescr_start(block) bits64[(block) + OFFSET_bdescr_start]
#define bdescr_free(block) bits64[(block) + OFFSET_bdescr_free]
#define bdescr_link(block) bits64[(block) + OFFSET_bdescr_link]
#define bdescr_blocks(block) bits32[(block) + OFFSET_bdescr_blocks]

// Closure types, for info tables.
#define INVALID_OBJECT 0
#define CONSTR 1
#define CONSTR_1_0 2
#define CONSTR_0_1 3
#define CONSTR_2_0 4
#define CONSTR_1_1 5
#define CONSTR_0_2 6
#define CONSTR_NOCAF 7
#define FUN 8
#define FUN_1_0 9
#define FUN_0_1 10
#define FUN_2_0 11
#define FUN_1_1 12
#define FUN_0_2 13
#define FUN_STATIC 14
#define THUNK 15
#define THUNK_1_0 16
#define THUNK_0_1 17
#define THUNK_2_0 18
#define THUNK_1_1 19
#define THUNK_0_2 20
#define THUNK_STATIC 21
#define THUNK_SELECTOR 22
#define BCO 23
#define AP 24
#define PAP 25
#define AP_STACK 26
#define IND 27
#define IND_STATIC 28
#define RET_BCO 29
#define RET_SMALL 30
#define RET_BIG 31
#define RET_FUN 32
#define UPDATE_FRAME 33
#define CATCH_FRAME 34
#define UNDERFLOW_FRAME 35
#define STOP_FRAME 36
#define BLOCKING_QUEUE 37
#define BLACKHOLE 38
#define MVAR_CLEAN 39
#define MVAR_DIRTY 40
#define TVAR 41
#define ARR_WORDS 42
#define MUT_ARR_PTRS_CLEAN 43
#define MUT_ARR_PTRS_DIRTY 44
#define MUT_ARR_PTRS_FROZEN_DIRTY 45
#define MUT_ARR_PTRS_FROZEN_CLEAN 46
#define MUT_VAR_CLEAN 47
#define MUT_VAR_DIRTY 48
#define WEAK 49
#define PRIM 50
#define MUT_PRIM 51
#define TSO 52
#define STACK 53
#define TREC_CHUNK 54
#define ATOMICALLY_FRAME 55
#define CATCH_RETRY_FRAME 56
#define CATCH_STM_FRAME 57
#define WHITEHOLE 58
#define SMALL_MUT_ARR_PTRS_CLEAN 59
#define SMALL_MUT_ARR_PTRS_DIRTY 60
#define SMALL_MUT_ARR_PTRS_FROZEN_DIRTY 61
#define SMALL_MUT_ARR_PTRS_FROZEN_CLEAN 62
#define COMPACT_NFDATA 63
#define N_CLOSURE_TYPES 64

// Argument patterns, for INFO_TABLE_FUN: P is a pointer, and N another word.
#define ARG_GEN 0
#define ARG_GEN_BIG 1
#define ARG_BCO 2
#define ARG_NONE 3
#define ARG_N 4
#define ARG_P 5
#define ARG_F 6
#define ARG_D 7
#define ARG_L 8
#define ARG_NN 12
#define ARG_NP 13
#define ARG_PN 14
#define ARG_PP 15
#define ARG_NNN 16
#define ARG_NNP 17
#define ARG_NPN 18
#define ARG_NPP 19
#define ARG_PNN 20
#define ARG_PNP 21
#define ARG_PPN 22
#define ARG_PPP 23
#define ARG_PPPP 24
#define ARG_PPPPP 25
#define ARG_PPPPPP 26
#define ARG_PPPPPPP 27
#define ARG_PPPPPPPP 28
