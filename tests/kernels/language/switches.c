// args: n=40
// switch: shared labels, falling through, a default in the middle, and jumps out of it.
typedef enum { ADD, SUBTRACT, DOUBLE, SKIP } Operation;

static int weight(char letter)
{
    switch (letter) {
    case 'A':
    case 'C':
        return 1;
    case 'G':
        return 2;
    }
    return 7;
}

void switches(int n, const int code[n], int out[n])
{
    int total = 0;
    for (int i = 0; i < n; i++) {
        switch (code[i] % 9) {
        case ADD:
            total += code[i];
            break;
        case SUBTRACT: {
            int half = code[i] / 2;
            total -= half;
        }
        default:
            total++;
            if (total % 2)
                break;
        case DOUBLE:
            total = 2 * total % 1000;
            break;
        case SKIP:
            continue;
        case 2 + 2:
            for (int k = 0; k < 9; k++) {
                if (k * k > code[i] / 2)
                    break;
                total += k;
            }
        }
        out[i] = total + weight("ACGT"[code[i] % 4]);
    }
}
