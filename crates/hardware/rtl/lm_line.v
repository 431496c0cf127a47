// A line buffer: `y` is what `a` was so many enabled `cycles` ago, from 3 (or from 1, if it may be SHORT) to 2^BITS.
module lm_line #(
    parameter WIDTH = 1,
    parameter BITS = 2,
    parameter SHORT = 0
) (
    input  wire             clk,
    input  wire             en,
    input  wire [ BITS-1:0] cycles,
    input  wire [WIDTH-1:0] a,
    output reg  [WIDTH-1:0] y
);
    localparam [BITS-1:0] REGISTERS = 2;
    // What is read as it is written goes unused.
    (* no_rw_check *) reg [WIDTH-1:0] words[0:(1<<BITS)-1];
    reg [WIDTH-1:0] word, previous;
    reg [BITS-1:0] head;
    wire [BITS-1:0] tail = head - cycles + REGISTERS;
    initial head = 0;
    always @(posedge clk)
        if (en) begin
            words[head] <= a;
            {word, previous} <= {words[tail], a};
            y <= SHORT != 0 && cycles == 1 ? a : SHORT != 0 && cycles == 2 ? previous : word;
            head <= head + 1;
        end
endmodule
