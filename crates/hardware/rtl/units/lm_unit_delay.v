// `a`, CYCLES enabled cycles later. CYCLES is at least 1.
module lm_unit_delay #(
    parameter W = 1,
    parameter CYCLES = 1
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    output wire [W-1:0] y
);
    reg  [W*CYCLES-1:0]     held;
    wire [W*(CYCLES+1)-1:0] taps = {held, a};

    always @(posedge clk) if (en) held <= taps[W*CYCLES-1:0];
    assign y = taps[W*CYCLES+:W];
endmodule
