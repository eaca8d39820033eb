/* Debian package libstb-dev: stb_image_write encodes a picture as JPEG, and stb_image decodes it. */
#include "../driver.h"
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_NO_SIMD
#include <stb/stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

enum { W = 1024, H = 768 };

static unsigned char picture[W * H * 3], file[W * H * 3];

static void append(void *size, void *bytes, int count) {
  memcpy(file + *(int *)size, bytes, count);
  *(int *)size += count;
}

int main(void) {
  uint64_t sum = 0;
  paint(picture, W, H, 3);
  for (int quality = 35; quality < 100; quality += 6) {
    int size = 0, w, h, n;
    if (!stbi_write_jpg_to_func(append, &size, W, H, 3, picture, quality)) return 1;
    sum = fold(sum, file, size);
    for (int channels = 3; channels <= 4; channels++) {
      unsigned char *back = stbi_load_from_memory(file, size, &w, &h, &n, channels);
      if (!back) return 1;
      sum = fold(sum, back, w * h * channels);
      free(back);
    }
  }
  printf("%llx\n", (unsigned long long)sum);
}
