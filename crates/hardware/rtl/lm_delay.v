// `y` is what `a` was CYCLES enabled cycles ago. A long line is a ring in RAM, where a Xilinx LUT holds two bits
// of each word, and one as a shift register.
module lm_delay #(
    parameter WIDTH = 1,
    parameter CYCLES = 1
) (
    input  wire             clk,
    input  wire             en,
    input  wire [WIDTH-1:0] a,
    output reg  [WIDTH-1:0] y
);
    generate
        if (CYCLES == 1) begin : single
            always @(posedge clk) if (en) y <= a;
        end else if (CYCLES <= 3 || WIDTH < 8 && CYCLES <= 16) begin : shifted
            reg [WIDTH*(CYCLES-1)-1:0] line;
            always @(posedge clk) if (en) {y, line} <= {line, a};
        end else begin : ring
            localparam BITS = $clog2(CYCLES - 1);
            localparam [31:0] LAST = CYCLES - 2;
            reg [WIDTH-1:0] line[0:CYCLES-2];
            reg [ BITS-1:0] at;
            initial at = 0;
            always @(posedge clk)
                if (en) begin
                    y <= line[at];
                    line[at] <= a;
                    at <= at == LAST[BITS-1:0] ? 0 : at + 1;
                end
        end
    endgenerate
endmodule
