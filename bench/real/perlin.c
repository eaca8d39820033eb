/* Debian package libstb-dev: stb_perlin sums octaves of noise over a plane. */
#include "driver.h"
#define STB_PERLIN_IMPLEMENTATION
#include <stb/stb_perlin.h>

int main(void) {
  double sum = 0;
  for (int y = 0; y < 1000; y++)
    for (int x = 0; x < 1500; x++) {
      float u = x / 97.0f, v = y / 89.0f;
      sum += stb_perlin_fbm_noise3(u, v, 0.5f, 2, 0.5f, 6) + stb_perlin_ridge_noise3(u, -v, 1.5f, 2, 0.5f, 1, 5);
      sum += stb_perlin_turbulence_noise3(v, u, 2.5f, 2, 0.5f, 4) + stb_perlin_noise3_wrap_nonpow2(u, v, 3.5f, 7, 11, 13, 5);
    }
  printf("%.17g\n", sum);
}
