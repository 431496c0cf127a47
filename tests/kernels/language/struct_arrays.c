// args: n=12 steps=3 dt=0.125
// Arrays of structs, with arrays inside them, assigned whole and reached through exchanged pointers.
typedef struct particle {
    float x[3], v[3];
    double mass;
    short cell;
} Particle;

static void push(Particle *to, const Particle *from, float dt)
{
    *to = *from;
    for (int d = 0; d < 3; d++)
        to->x[d] += dt * from->v[d] / (1 + from->mass);
    to->cell++;
}

void struct_arrays(int n, int steps, float dt, Particle a[n], Particle b[n], struct particle *heaviest)
{
    Particle *now = a, *next = b;
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            push(next + i, &now[n - 1 - i], dt);
        Particle *old = now;
        now = next;
        next = old;
    }
    Particle best = now[0];
    for (const Particle *p = now + 1; p != now + n; p++)
        if (p->mass > best.mass)
            best = *p;
    *heaviest = best;
}
