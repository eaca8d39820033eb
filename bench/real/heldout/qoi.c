/* Debian package libqoi-dev: the reference QOI codec compresses pictures and expands them. */
#include "../driver.h"
#define QOI_IMPLEMENTATION
#include <qoi.h>

enum { W = 1024, H = 768 };

static unsigned char picture[W * H * 4];

int main(void) {
  uint64_t sum = 0;
  for (int channels = 3; channels <= 4; channels++) {
    paint(picture, W, H, channels);
    for (int round = 0; round < 20; round++) {
      qoi_desc format = {W, H - round, channels, QOI_SRGB};
      int size;
      unsigned char *file = qoi_encode(picture, &format, &size);
      unsigned char *back = qoi_decode(file, size, &format, 0);
      if (!back || memcmp(back, picture, W * format.height * channels)) return 1;
      sum = fold(sum, file, size);
      free(back);
      free(file);
    }
  }
  printf("%llx\n", (unsigned long long)sum);
}
