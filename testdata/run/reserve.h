// Reserves of sizes that are known only at run time, and aligned ones, with every way out of them.

static fill(W_ p, W_ words, W_ value) {
  if (words == 0) { return (); }
  W_[p + WDS(words - 1)] = value;
  jump fill(p, words - 1, value);
}

static sum(W_ p, W_ words, W_ total) {
  if (words == 0) {
    DISTURB();
    return (total);
  }
  jump sum(p + 8, words - 1, total + W_[p]);
}

// Some of its arguments and results are on the stack.
static nested(W_ n, W_ a, W_ b, W_ c, W_ d, W_ e, W_ f, W_ g) {
  W_ outer, inner, fixed, below;
  if (n == 0) { return (0, a, b, c, d, e, f, g); }
  reserve 2 = fixed {
    W_[fixed] = n;
    reserve n = outer align 64 {
      call fill(outer, n, 1);
      reserve 3 * n = inner {
        call fill(inner, 3 * n, 2);
        (below, a, b, c, d, e, f, g) = call nested(n - 1, b, c, d, e, f, g, a);
        (below) = call sum(inner, 3 * n, below);
      }
      (below) = call sum(outer, n, below + outer % 64);
      return (below + W_[fixed] - n + W_[outer] - 1, a, b, c, d, e, f, g);
    }
  }
}

static identity(W_ x) { return (x); }

// Many rounds would overflow the stack if any way out kept its words.
static ways_out(W_ words) {
  W_ round, total, p, q;
  round = 0;
  total = 0;
next:
  round = round + 1;
  reserve words = p {
    W_[p] = round;
    reserve words = q {
      W_[q + WDS(words - 1)] = 1;
      switch round % 3 {
        case 0: goto inside;
        case 1: {
          if (round < ROUNDS) { goto next; }
        }
        default: {}
      }
    }
    total = total + 1;
  inside:
    if (round >= ROUNDS) { jump identity(total + W_[p]); }
  }
  goto next;
}

static aligned(W_ none) {
  W_ p, q, r;
  reserve 1 = p align 4096 {
    reserve 3 = q align 32 {
      reserve none = r align 16 {
        call fill(p, 1, 5);
        call fill(q, 3, 6);
        return (p % 4096 + q % 32 + r % 16, W_[p] + W_[q + 16]);
      }
    }
  }
}

static try_reserves(W_ one) {
  (W_ total, W_ a, W_ b, W_ c, W_ d, W_ e, W_ f, W_ g) = call nested(40 * one, 1, 2, 3, 4, 5, 6, 7);
  ccall printf("%ld %ld %ld\n", total, a, g);
  (total) = call ways_out(1000 * one);
  ccall printf("%ld\n", total == ROUNDS + ROUNDS / 3);
  (a, b) = call aligned(one - 1);
  ccall printf("%ld %ld\n", a, b);
  return (0);
}
