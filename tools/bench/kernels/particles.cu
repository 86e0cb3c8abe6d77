// Moves an array of structs one step, bouncing off a floor.
typedef struct { float x, y, z, vx, vy, vz; } Particle;

extern "C" __global__ void particles(int n, float dt, const Particle *in, Particle *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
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
