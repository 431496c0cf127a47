// The suite's hotspot.
#define CHIP_SIDE 0.016
#define THICKNESS 0.0005
#define CONDUCTIVITY 100.0
#define HEAT_CAPACITY 1.75e6
#define FITTING_FACTOR 0.5
#define PEAK_DENSITY 3.0e6
#define PRECISION 0.001
#define AMBIENT 80.0f

void hotspot(int rows, int cols, int steps,
             float temp[rows][cols], const float power[rows][cols], float next[rows][cols])
{
    double height = CHIP_SIDE / rows, width = CHIP_SIDE / cols;
    double capacity = FITTING_FACTOR * HEAT_CAPACITY * THICKNESS * width * height;
    double dt = PRECISION * FITTING_FACTOR * THICKNESS * HEAT_CAPACITY / PEAK_DENSITY;

    // Finer grids need shorter steps to stay stable.
    int side = rows > cols ? rows : cols;
    if (side > 1024)
        dt *= (1024.0 / side) * (1024.0 / side);

    float rate = dt / capacity;
    float gx = 2 * CONDUCTIVITY * THICKNESS * height / width;
    float gy = 2 * CONDUCTIVITY * THICKNESS * width / height;
    float gz = CONDUCTIVITY * height * width / THICKNESS;

    for (int t = 0; t < steps; t++) {
#pragma omp parallel for
        for (int i = 0; i < rows; i++)
#pragma omp simd
            for (int j = 0; j < cols; j++) {
                int up = i > 0 ? i - 1 : 0, down = i < rows - 1 ? i + 1 : rows - 1;
                int left = j > 0 ? j - 1 : 0, right = j < cols - 1 ? j + 1 : cols - 1;
                float here = temp[i][j];
                float flow = power[i][j]
                           + gy * (temp[down][j] + temp[up][j] - 2 * here)
                           + gx * (temp[i][right] + temp[i][left] - 2 * here)
                           + gz * (AMBIENT - here);
                next[i][j] = here + rate * flow;
            }

#pragma omp parallel for
        for (int i = 0; i < rows; i++)
#pragma omp simd
            for (int j = 0; j < cols; j++)
                temp[i][j] = next[i][j];
    }
}
