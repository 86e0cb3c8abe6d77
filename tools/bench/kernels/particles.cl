// Moves an array of structs one step, bouncing off a floor.
typedef struct { float x, y, z, vx, vy, vz; } Particle;

__kernel void particles(int n, float dt, __global const Particle *in, __global Particle *out) {
  int i = get_group_id(0) * get_local_size(0) + get_local_id(0);
  if (i >= n) return;
  Particle p = in[i];
  p.vz -= 9.8f * dt;
  p.x += p.vx * dt;
  p.y += p.vy * dt;
  p.z += p.vz * dt;
  if (p.z < 0.0f) {
    p.z = -p.z;
    p.vz = -0.9f * p.vz;
  }
  out[i] = p;
}
