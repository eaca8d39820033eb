/* What the functions below are made of. A compiler that is not of GNU's kind takes the slower paths. */
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

#if UINTPTR_MAX != UINT64_MAX || defined __BYTE_ORDER__ && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "this program needs a little-endian machine of 64 bits"
#endif

#if defined __GNUC__ && !defined __TINYC__
#define CMM_GNU 1
#else
#define CMM_GNU 0
#undef __attribute__ /* which glibc defines away */
#endif

/* Floats are never fused. The warnings are about what the source says, which cmmc has checked in its own way. */
#if defined __clang__
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Winfinite-recursion"
#pragma clang diagnostic ignored "-Wtautological-compare"
#elif CMM_GNU
#pragma GCC optimize("fp-contract=off")
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wclobbered"
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wreturn-type"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#endif

/* Cmm has no prototypes. So each use of a name declares it afresh, under a label, and clashes with no header. */
#define CMM_QUOTE(text) #text
#define CMM_TEXT(macro) CMM_QUOTE(macro)
#ifdef __USER_LABEL_PREFIX__
#define CMM_PREFIX CMM_TEXT(__USER_LABEL_PREFIX__)
#else
#define CMM_PREFIX ""
#endif
#define CMM_NAMED(name) __asm__(CMM_PREFIX name)
#define CMM_LABEL(name, object, offset) \
  __asm__(".globl \"" CMM_PREFIX name "\"\n.set \"" CMM_PREFIX name "\", " CMM_PREFIX object " + " #offset)
#define CMM_ALIGNED(bytes) __attribute__((aligned(bytes)))

/* On x86-64, a call that counts its floats suits any function. */
#if defined __x86_64__ && !defined _WIN32
#define CMM_DOTS , ...
#else
#define CMM_DOTS
#endif

#if CMM_GNU
#define CMM_INLINE static inline __attribute__((unused))
#define CMM_COLD __attribute__((cold))
#define CMM_EXPECT(condition, value) __builtin_expect(condition, value)
#define CMM_UNREACHABLE() __builtin_unreachable()
#define CMM_PREFETCH(address, locality) __builtin_prefetch((void *)(address), 0, locality)
#define CMM_BARRIER() __asm__ volatile("" ::: "memory")
/* An import is declared as a function, but may be data. */
CMM_INLINE u64 cmm_import(u64 address) {
  __asm__("" : "+r"(address));
  return address;
}
#else
#define CMM_INLINE static inline
#define CMM_COLD
#define CMM_EXPECT(condition, value) (condition)
#define CMM_UNREACHABLE() for (;;)
#define CMM_PREFETCH(address, locality) (void)(address)
#define CMM_BARRIER() (void)0
#define cmm_import(address) (address)
#endif

/* Memory has no type, and no alignment. */
#define CMM_CELL(type) \
  typedef struct __attribute__((packed, may_alias)) { type value; } cmm_##type
CMM_CELL(u8);
CMM_CELL(u16);
CMM_CELL(u32);
CMM_CELL(u64);
CMM_CELL(f32);
CMM_CELL(f64);
#define AT(type, address) (((cmm_##type *)(address))->value)

/* A step goes on to the next by a tail call where that is promised, and otherwise through the loop that called it. */
#if !defined CMM_TAIL_CALLS && CMM_GNU && defined __has_attribute && (defined __x86_64__ || defined __aarch64__)
#if __has_attribute(musttail)
#define CMM_TAIL_CALLS 1
#endif
#endif
#if defined CMM_TAIL_CALLS && CMM_TAIL_CALLS
#define CMM_JUMP(step, machine, to, sp, r1) \
  __attribute__((musttail)) return ((u64(*)(u64, u64, u64, u64))(step))(machine, to, sp, r1)
#else
#define CMM_JUMP(step, machine, to, sp, r1) return AT(u64, machine + CMM_SP_AT) = sp, AT(u64, machine + CMM_R1_AT) = r1, to
#endif

/* A negative number never reaches sqrt, which would set errno. */
#define CMM_FLOAT_OPERATIONS(n, suffix)                                                      \
  CMM_INLINE u##n cmm_bits##n(f##n x) { union { f##n f; u##n u; } v; v.f = x; return v.u; }  \
  CMM_INLINE f##n cmm_float##n(u##n x) { union { f##n f; u##n u; } v; v.u = x; return v.f; } \
  CMM_INLINE f##n cmm_fsqrt##n(f##n x) { return x < 0 ? (f##n)NAN : sqrt##suffix(x); }
CMM_FLOAT_OPERATIONS(32, f)
CMM_FLOAT_OPERATIONS(64, )
#define cmm_fabs32 fabsf
#define cmm_fabs64 fabs
#define cmm_fmadd32 fmaf
#define cmm_fmadd64 fma
#define cmm_ffloor32 floorf
#define cmm_ffloor64 floor
#define cmm_fceil32 ceilf
#define cmm_fceil64 ceil
#define cmm_ftrunc32 truncf
#define cmm_ftrunc64 trunc

CMM_INLINE u32 cmm_mulhiu32(u32 a, u32 b) { return (u32)((u64)a * b >> 32); }
CMM_INLINE u32 cmm_mulhi32(u32 a, u32 b) { return (u32)((u64)((s64)(s32)a * (s32)b) >> 32); }

#if CMM_GNU
CMM_INLINE u64 cmm_mulhiu64(u64 a, u64 b) { return (u64)((__uint128_t)a * b >> 64); }
CMM_INLINE u64 cmm_mulhi64(u64 a, u64 b) { return (u64)((__int128_t)(s64)a * (s64)b >> 64); }
#define CMM_BIT_OPERATIONS(n, suffix)                                                                               \
  CMM_INLINE f##n cmm_fneg##n(f##n x) { return -x; }                                                                \
  CMM_INLINE u##n cmm_popcnt##n(u##n x) { return (u##n)__builtin_popcount##suffix(x); }                             \
  CMM_INLINE u##n cmm_clz##n(u##n x) { return x ? (u##n)__builtin_clz##suffix(x) : n; }                             \
  CMM_INLINE u##n cmm_ctz##n(u##n x) { return x ? (u##n)__builtin_ctz##suffix(x) : n; }                             \
  CMM_INLINE u##n cmm_bswap##n(u##n x) { return __builtin_bswap##n(x); }                                            \
  CMM_INLINE int cmm_addoflo##n(u##n a, u##n b) { s##n r; return __builtin_add_overflow((s##n)a, (s##n)b, &r); }    \
  CMM_INLINE int cmm_suboflo##n(u##n a, u##n b) { s##n r; return __builtin_sub_overflow((s##n)a, (s##n)b, &r); }    \
  CMM_INLINE int cmm_muloflo##n(u##n a, u##n b) { s##n r; return __builtin_mul_overflow((s##n)a, (s##n)b, &r); }
#else
CMM_INLINE u64 cmm_mulhiu64(u64 a, u64 b) {
  u64 low = (u64)(u32)a * (u32)b, first = (a >> 32) * (u32)b + (low >> 32), second = (b >> 32) * (u32)a + (u32)first;
  return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}
CMM_INLINE u64 cmm_mulhi64(u64 a, u64 b) { return cmm_mulhiu64(a, b) - (a >> 63) * b - (b >> 63) * a; }
#define CMM_BIT_OPERATIONS(n, suffix)                                                                               \
  CMM_INLINE f##n cmm_fneg##n(f##n x) { return cmm_float##n(cmm_bits##n(x) ^ (u##n)1 << (n - 1)); }                 \
  CMM_INLINE u##n cmm_popcnt##n(u##n x) { u##n r = 0; for (; x; x &= x - 1) r++; return r; }                        \
  CMM_INLINE u##n cmm_clz##n(u##n x) { u##n r = n; for (; x; x >>= 1) r--; return r; }                              \
  CMM_INLINE u##n cmm_ctz##n(u##n x) { return cmm_popcnt##n(~x & (x - 1)); }                                        \
  CMM_INLINE u##n cmm_bswap##n(u##n x) { u##n r = 0; for (int i = 0; i < n; i += 8) r = r << 8 | (u8)(x >> i); return r; } \
  CMM_INLINE int cmm_addoflo##n(u##n a, u##n b) { return (s##n)(~(a ^ b) & (a ^ (a + b))) < 0; }                    \
  CMM_INLINE int cmm_suboflo##n(u##n a, u##n b) { return (s##n)((a ^ b) & (a ^ (a - b))) < 0; }                     \
  CMM_INLINE int cmm_muloflo##n(u##n a, u##n b) { return cmm_mulhi##n(a, b) != -(a * b >> (n - 1)); }
#endif
CMM_BIT_OPERATIONS(32, )
CMM_BIT_OPERATIONS(64, ll)

#define CMM_ROTATIONS(n)                                                                   \
  CMM_INLINE u##n cmm_rotl##n(u##n x, u##n k) { return x << k | x >> (-k & (n - 1)); }     \
  CMM_INLINE u##n cmm_rotr##n(u##n x, u##n k) { return x >> k | x << (-k & (n - 1)); }
CMM_ROTATIONS(32)
CMM_ROTATIONS(64)
