/* Debian package libstb-dev: stb_image_resize scales pictures up and down, linear and sRGB. */
#include "driver.h"
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

int main(void) {
  enum { W = 800, H = 600 };
  unsigned char *in = malloc(W * H * 4), *out = malloc(W * H * 16);
  uint64_t sum = 0;
  for (int channels = 1; channels <= 4; channels++) {
    paint(in, W, H, channels);
    for (int percent = 30; percent < 200; percent += 32) {
      int w = W * percent / 100, h = H * percent / 100;
      stbir_resize_uint8(in, W, H, 0, out, w, h, 0, channels);
      sum = fold(sum, out, w * h * channels);
      stbir_resize_uint8_srgb(in, W, H, 0, out, w, h, 0, channels, channels == 4 ? 3 : STBIR_ALPHA_CHANNEL_NONE, 0);
      sum = fold(sum, out, w * h * channels);
    }
  }
  printf("%llx\n", (unsigned long long)sum);
}
