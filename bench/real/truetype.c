/* Debian packages libstb-dev and fonts-dejavu-core: stb_truetype rasterises glyphs and distance fields. */
#include "driver.h"
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>

static unsigned char ttf[1 << 21];

int main(void) {
  FILE *file = fopen("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf", "rb");
  stbtt_fontinfo font;
  if (!file || !fread(ttf, 1, sizeof ttf, file) || !stbtt_InitFont(&font, ttf, 0)) return 1;
  uint64_t sum = 0;
  int w, h, x, y;
  for (int size = 10; size < 90; size += 2)
    for (int c = 33; c < 1200; c++) {
      unsigned char *glyph = stbtt_GetCodepointBitmap(&font, 0, stbtt_ScaleForPixelHeight(&font, size), c, &w, &h, &x, &y);
      sum = fold(sum, glyph, glyph ? w * h : 0) + stbtt_GetCodepointKernAdvance(&font, 'A', c);
      free(glyph);
    }
  for (int c = 33; c < 127; c++) {
    unsigned char *field = stbtt_GetCodepointSDF(&font, stbtt_ScaleForPixelHeight(&font, 48), c, 4, 128, 30, &w, &h, &x, &y);
    sum = fold(sum, field, field ? w * h : 0);
    free(field);
  }
  printf("%llx\n", (unsigned long long)sum);
}
