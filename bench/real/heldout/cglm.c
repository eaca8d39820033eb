/* Debian package libcglm-dev: the portable code of cglm animates a scene graph, culls it and picks from it. */
#include "../driver.h"
#undef __SSE__
#undef __SSE2__
#undef __ARM_NEON
#include <cglm/cglm.h>

enum { NODES = 2000 };

static struct node {
  mat4 world;
  versor from, to;
  vec3 offset;
  int parent;
} nodes[NODES];

static float uniform(void) { return (int)(draw() % 2001 - 1000) / 1000.0f; }

static void random_vector(vec3 v) {
  for (int i = 0; i < 3; i++) v[i] = uniform();
}

static void place(struct node *node, float time) {
  versor turn;
  mat4 local;
  glm_quat_nlerp(node->from, node->to, time, turn);
  glm_translate_make(local, node->offset);
  glm_quat_rotate(local, turn, local);
  glm_mat4_mul(nodes[node->parent].world, local, node->world);
}

/* Returns how far along the camera's axis it meets a triangle in the node, or 0. */
static float pick(struct node *node, vec3 eye, vec3 axis) {
  mat4 inverse;
  vec3 origin, direction;
  float distance;
  glm_mat4_inv(node->world, inverse);
  glm_mat4_mulv3(inverse, eye, 1, origin);
  glm_mat4_mulv3(inverse, axis, 0, direction);
  return glm_ray_triangle(origin, direction, (vec3){-2, -2, 0}, (vec3){2, -2, 0}, (vec3){0, 2, 0}, &distance) ? distance : 0;
}

int main(void) {
  glm_mat4_identity(nodes[0].world);
  for (int i = 1; i < NODES; i++) {
    vec3 axis;
    random_vector(axis);
    glm_quatv(nodes[i].from, uniform(), axis);
    glm_quatv(nodes[i].to, 3 * uniform(), axis);
    random_vector(nodes[i].offset);
    nodes[i].parent = draw() % i;
  }
  double sum = 0;
  for (int frame = 0; frame < 2000; frame++) {
    mat4 view, projection, camera;
    vec4 planes[6];
    vec3 eye = {frame / 400.0f, 1, 6}, axis;
    glm_vec3_negate_to(eye, axis);
    glm_lookat(eye, GLM_VEC3_ZERO, GLM_YUP, view);
    glm_perspective(0.6f, 1.5f, 0.1f, 50, projection);
    glm_mat4_mul(projection, view, camera);
    glm_frustum_planes(camera, planes);
    for (int i = 1; i < NODES; i++) {
      vec3 box[2] = {{-0.2f, -0.2f, -0.2f}, {0.2f, 0.2f, 0.2f}}, bounds[2];
      place(&nodes[i], frame % 100 / 100.0f);
      glm_aabb_transform(box, nodes[i].world, bounds);
      if (glm_aabb_frustum(bounds, planes)) sum += 1 + pick(&nodes[i], eye, axis);
    }
  }
  printf("%.17g\n", sum);
}
