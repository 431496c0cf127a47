// a * b, wrapped to W bits, signed or not. W is 32 or 64. Latency 4.
module lm_int_multiply #(
    parameter W = 32,
    parameter TILE = 17
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire [W-1:0] b,
    output wire [W-1:0] y
);
    lm_unit_product #(.W(W), .Y(W), .TILE(TILE)) multiply (.clk(clk), .en(en), .a(a), .b(b), .y(y));
endmodule
