// Whether a and b stand in one of the relations whose parameter is 1. Latency 1.
module lm_float_compare #(
    parameter E = 8,
    parameter M = 23,
    parameter LESS = 1,
    parameter EQUAL = 0,
    parameter GREATER = 0,
    parameter UNORDERED = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [E+M:0] b,
    output reg          y
);
    wire unordered = (&a[M+:E] && |a[M-1:0]) || (&b[M+:E] && |b[M-1:0]);
    wire equal = a[E+M-1:0] == b[E+M-1:0] && (a[E+M] == b[E+M] || ~|a[E+M-1:0]);
    wire less = a[E+M] != b[E+M] ? a[E+M] : (a[E+M-1:0] < b[E+M-1:0]) ^ a[E+M];

    always @(posedge clk) if (en) y <= unordered ? UNORDERED != 0 : equal ? EQUAL != 0 : less ? LESS != 0 : GREATER != 0;
endmodule
