/* Debian packages libstb-dev and sound-theme-freedesktop: stb_vorbis decodes Ogg Vorbis sounds. */
#include "../driver.h"
#include <stb/stb_vorbis.h>

int main(void) {
  static const char *const sounds[] = {"alarm-clock-elapsed", "camera-shutter", "complete", "service-login", "trash-empty"};
  static unsigned char file[1 << 18];
  uint64_t sum = 0;
  for (int i = 0; i < 5; i++) {
    char path[100];
    snprintf(path, sizeof path, "/usr/share/sounds/freedesktop/stereo/%s.oga", sounds[i]);
    FILE *in = fopen(path, "rb");
    if (!in) return 1;
    int size = fread(file, 1, sizeof file, in);
    fclose(in);
    for (int round = 0; round < 30; round++) {
      int channels, rate;
      short *samples;
      int count = stb_vorbis_decode_memory(file, size, &channels, &rate, &samples);
      if (count <= 0) return 1;
      sum = fold(sum, (unsigned char *)samples, count * channels * sizeof *samples) + rate;
      free(samples);
    }
  }
  printf("%llx\n", (unsigned long long)sum);
}
