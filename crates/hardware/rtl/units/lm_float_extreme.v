// fmin, or fmax with MAXIMUM. A NaN loses to any number, and -0 is less than +0. Latency 1.
module lm_float_extreme #(
    parameter E = 8,
    parameter M = 23,
    parameter MAXIMUM = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [E+M:0] b,
    output reg  [E+M:0] y
);
    wire a_nan = &a[M+:E] && |a[M-1:0];
    wire b_nan = &b[M+:E] && |b[M-1:0];
    wire less = a[E+M] != b[E+M] ? a[E+M] : (a[E+M-1:0] < b[E+M-1:0]) ^ a[E+M];

    always @(posedge clk) if (en) y <= b_nan || (!a_nan && (less ^ (MAXIMUM != 0))) ? a : b;
endmodule
