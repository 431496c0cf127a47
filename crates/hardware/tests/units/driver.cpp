// Clocks the module `bench`. Each cycle reads the bytes of `stimulus` from standard input and writes those of `results`.
#include "Vbench.h"
#include <cstdio>

int main() {
    VerilatedContext context;
    context.randReset(2); // the units have no reset, so they must work from any state
    context.randSeed(1);
    Vbench bench{&context};
    while (std::fread(bench.stimulus.data(), sizeof bench.stimulus, 1, stdin) == 1) {
        bench.clk = 0;
        bench.eval();
        bench.clk = 1;
        bench.eval();
        std::fwrite(bench.results.data(), sizeof bench.results, 1, stdout);
    }
    bench.final();
}
