// args: n=10 box.size=2.5 box.cells.x=3 box.cells.y=4
// Structs as values: locals, parameters, results, compound literals and assignment.
typedef struct { float x, y; } Vector;
typedef struct { Vector row[2]; int tag; } Matrix;
struct box { double size; struct { int x, y; } cells; float shift[2]; };

static Vector add(Vector a, Vector b) { return (Vector){a.x + b.x, .y = a.y + b.y}; }

static Vector apply(const Matrix *m, Vector v)
{
    Vector result;
    result.x = m->row[0].x * v.x + m->row[0].y * v.y;
    result.y = m->row[1].x * v.x + m->row[1].y * v.y;
    return result;
}

static void transpose(Matrix *m)
{
    Matrix old = *m;
    m->row[0].y = old.row[1].x;
    m->row[1].x = old.row[0].y;
    m->tag++;
}

Vector struct_values(int n, struct box box, const float p[n][2], float q[n][2])
{
    Vector total = {0};
    Matrix turn = {{{0.5f, -1}, {2, 0.25f}}, 1};
    box.shift[1] *= 2;
    for (int i = 0; i < n; i++) {
        Vector v = {p[i][0] + box.shift[0], p[i][1] + box.shift[1]};
        transpose(&turn);
        total = i % 3 ? add(total, v) : apply(&turn, v);
        q[i][0] = add(total, v).x * box.size / box.cells.x;
        q[i][1] = total.y * box.cells.y + turn.tag;
    }
    return total;
}
