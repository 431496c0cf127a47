// args: n=2503
// Searches in which few trips act: the first least, the last greatest, and the three smallest in order.
void records(int n, const float x[n], const int y[n][2], int where[2], float smallest[3])
{
    float least = 2;
    int at = -1;
    for (int i = 0; i < n; i++)
        if (x[i] < least)
            least = x[i], at = i;
    where[0] = at;
    int greatest = 0;
    for (int i = 0; i < n; i++)
        if (y[i][1] >= greatest)
            greatest = y[i][1], at = i;
    where[1] = at;
    smallest[0] = smallest[1] = smallest[2] = 2;
    for (int i = 0; i < n; i++)
        if (x[i] < smallest[2]) {
            int place = 2;
            for (; place > 0 && x[i] < smallest[place - 1]; place--)
                smallest[place] = smallest[place - 1];
            smallest[place] = x[i];
        }
}
