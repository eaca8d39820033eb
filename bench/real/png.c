/* Debian package libstb-dev: stb_image_write deflates a picture to PNG, and stb_image reads it back. */
#include "driver.h"
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_SIMD
#include <stb/stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

int main(void) {
  enum { W = 800, H = 600 };
  unsigned char *picture = malloc(W * H * 4);
  uint64_t sum = 0;
  for (int channels = 3; channels <= 4; channels++) {
    int size, w, h, n;
    paint(picture, W, H, channels);
    unsigned char *file = stbi_write_png_to_mem(picture, 0, W, H, channels, &size);
    sum = fold(sum, file, size);
    for (int round = 0; round < 12; round++) {
      unsigned char *back = stbi_load_from_memory(file, size, &w, &h, &n, round % 4 + 1);
      sum = fold(sum, back, w * h * (round % 4 + 1));
      free(back);
    }
    free(file);
  }
  printf("%llx\n", (unsigned long long)sum);
}
