/* Casts rays at spheres and shades the nearest hit: floats, small procedures and branches. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uint64_t word;

word input = 1500; /* pixels a side */

#include <math.h>

#define SPHERES 48
#define FAR 1000.0

typedef struct { double x, y, z, r; } Sphere;

Sphere scene[SPHERES];

static double dot(double ax, double ay, double az, double bx, double by, double bz) {
  return ax * bx + ay * by + az * bz;
}

static double hit(const Sphere *s, double x, double y, double z) {
  double along = dot(s->x, s->y, s->z, x, y, z), away = dot(s->x, s->y, s->z, s->x, s->y, s->z);
  double gap = along * along - away + s->r * s->r;
  return gap < 0 ? FAR : along - sqrt(gap);
}

static word shade(double x, double y) {
  double z = 1 / sqrt(dot(x, y, 1, x, y, 1)), nearest = FAR;
  x *= z;
  y *= z;
  const Sphere *s = 0;
  for (word i = 0; i < SPHERES; i++) {
    double t = hit(&scene[i], x, y, z);
    if (t < nearest) nearest = t, s = &scene[i];
  }
  if (!s) return 0;
  double light = dot(x * nearest - s->x, y * nearest - s->y, z * nearest - s->z, 0.5, 0.5, -0.75);
  if (light < 0) light = 0;
  return (int64_t)(light / s->r * 200);
}

int main(void) {
  int64_t n = input;
  word seed = n, sum = 0;
  for (word i = 0; i < SPHERES; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    scene[i] = (Sphere){((int64_t)seed >> 58) * 0.25, ((int64_t)(seed << 6) >> 58) * 0.25,
                        (int64_t)(16 + (seed >> 40 & 7)), (int64_t)(2 + (seed >> 30 & 3)) * 0.25};
  }
  double pixel = 1.0 / n;
  for (int64_t i = 0; i < n; i++)
    for (int64_t j = 0; j < n; j++) sum += shade((j - n / 2) * pixel, (i - n / 2) * pixel);
  printf("%lu\n", sum / 1000);
  return 0;
}
