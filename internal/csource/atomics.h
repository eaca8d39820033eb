
/* Atomic operations. Where some would need a library, all that change memory work on the word around it. */
#if CMM_GNU
#define CMM_LOAD(type, order, address) __atomic_load_n((type *)(address), __ATOMIC_##order)
#define CMM_STORE(type, order, address, x) __atomic_store_n((type *)(address), x, __ATOMIC_##order)
#define CMM_FENCE(order) __atomic_thread_fence(__ATOMIC_##order)
CMM_INLINE int cmm_replace_word(u64 *word, u64 old, u64 x) {
  return __atomic_compare_exchange_n(word, &old, x, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}
#elif defined __x86_64__
#define CMM_LOAD(type, order, address) (*(volatile type *)(address))
#define CMM_STORE(type, order, address, x) (void)CMM_XCHG(type, order, address, x)
#define CMM_FENCE(order) __asm__ volatile("mfence" ::: "memory")
CMM_INLINE int cmm_replace_word(u64 *word, u64 old, u64 x) {
  u64 found;
  __asm__ volatile("lock; cmpxchgq %3, (%2)" : "=a"(found) : "0"(old), "r"(word), "r"(x) : "memory");
  return found == old;
}
#else
#error "this program needs atomic operations"
#endif

#if CMM_GNU && !(defined __riscv && __GNUC__ < 14 && !defined __clang__)
#define CMM_XCHG(type, order, address, x) __atomic_exchange_n((type *)(address), x, __ATOMIC_##order)
#define CMM_CMPXCHG(type, order, address, old, x) __sync_val_compare_and_swap((type *)(address), old, x)
#define CMM_FETCH(name, type, order, address, x) __atomic_fetch_##name((type *)(address), x, __ATOMIC_##order)
#else
enum cmm_change { cmm_xchg, cmm_cmpxchg, cmm_add, cmm_and, cmm_or, cmm_xor };
CMM_INLINE u64 cmm_change(enum cmm_change change, u64 bytes, u64 address, u64 x, u64 expected) {
  u64 *word = (u64 *)(address & ~(u64)7), shift = address % 8 * 8, mask = ~(u64)0 >> (64 - 8 * bytes);
  for (;;) {
    u64 whole = *(volatile u64 *)word, old = whole >> shift & mask;
    u64 changed[] = {x, old == expected ? x : old, old + x, old & x, old | x, old ^ x};
    if (cmm_replace_word(word, whole, whole ^ ((old ^ changed[change]) & mask) << shift)) return old;
  }
}
#define CMM_FETCH(name, type, order, address, x) (type)cmm_change(cmm_##name, sizeof(type), address, x, 0)
#define CMM_XCHG(type, order, address, x) CMM_FETCH(xchg, type, order, address, x)
#define CMM_CMPXCHG(type, order, address, old, x) (type)cmm_change(cmm_cmpxchg, sizeof(type), address, x, old)
#endif
