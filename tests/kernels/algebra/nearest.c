// args: n=101 centres=7 features=5
// The assignment step of k-means.
void nearest(int n, int centres, int features, const float point[n][features], const float centre[centres][features],
             int label[n])
{
    for (int i = 0; i < n; i++) {
        float least = 1e30f;
        for (int c = 0; c < centres; c++) {
            float distance = 0;
            for (int f = 0; f < features; f++)
                distance += (point[i][f] - centre[c][f]) * (point[i][f] - centre[c][f]);
            if (distance < least) {
                least = distance;
                label[i] = c;
            }
        }
    }
}
