// Joins the serial pins of a simulated board to a pseudo-terminal, whose name it prints. It ends with its standard input.
//     terminal CYCLES_A_BIT
#include "Vboard.h"
#include "verilated.h"

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

int main(int, char **given)
{
    const double bit = std::atof(given[1]);
    const int line = posix_openpt(O_RDWR | O_NOCTTY);
    // The far end stays open here too, so that the line outlasts each host.
    if (line < 0 || grantpt(line) || unlockpt(line) || open(ptsname(line), O_RDWR | O_NOCTTY) < 0)
        return std::perror("terminal"), 1;
    std::printf("%s\n", ptsname(line));
    std::fflush(stdout);

    VerilatedContext context;
    context.randReset(2);
    Vboard board(&context);
    // Frames, with the cycle of their start bit. The line is idle at first.
    unsigned said = ~0u, heard = 0, bits_heard = 10;
    double said_at = 0, heard_at = 0;
    for (double now = 0;; now++) {
        if (now - said_at >= 10 * bit) {
            pollfd ready[] = {{line, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
            unsigned char byte;
            if (poll(ready, 2, 0) > 0 && ready[1].revents)
                return 0;
            said = ready[0].revents & POLLIN && read(line, &byte, 1) == 1 ? 0x200 | byte << 1 : ~0u;
            said_at += 10 * bit;
        }
        board.rx = said >> int((now - said_at) / bit) & 1;
        for (int level : {0, 1})
            board.clk_25mhz = level, board.eval();
        if (bits_heard == 10 && !board.tx)
            heard = bits_heard = 0, heard_at = now;
        if (bits_heard < 10 && now - heard_at >= (bits_heard + 0.5) * bit) {
            heard |= board.tx << bits_heard++;
            unsigned char byte = heard >> 1;
            if (bits_heard == 10 && ((heard & 0x201) != 0x200 || write(line, &byte, 1) != 1))
                return std::fputs("a broken frame\n", stderr), 1;
        }
    }
}
