// args: n=300
void lookup(int n, const int key[n], const float *table, float found[n])
{
    for (int i = 0; i < n; i++)
        found[i] = table[key[i]];
}
