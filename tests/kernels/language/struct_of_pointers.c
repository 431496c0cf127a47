// args: g.nx=7 g.ny=9 g.rate=0.2 steps=4
// A struct of sizes and pointers, passed by its address, and a bare pointer to an array of structs.
struct grid {
    int nx, ny;
    float rate, change;
    float *now, *next;
};
struct probe { int row; float value; };

static void sweep(struct grid *g)
{
    g->change = 0;
    for (int i = 0; i < g->nx; i++)
        for (int j = 1; j < g->ny; j++) {
            float flow = g->rate * (g->now[i * g->ny + j - 1] - g->now[i * g->ny + j]);
            g->next[i * g->ny + j] = g->now[i * g->ny + j] + flow;
            g->change += flow * flow;
        }
}

void struct_of_pointers(struct grid *g, int steps, struct probe *probes)
{
    for (int t = 0; t < steps; t++) {
        sweep(g);
        float *old = g->now;
        g->now = g->next;
        g->next = old;
        probes[t].row += t;
        probes[t].value = g->change;
    }
}
