// f32 to f64. Latency 4.
module lm_float_widen (
    input  wire        clk,
    input  wire        en,
    input  wire [31:0] a,
    output reg  [63:0] y
);
    wire sign, zero, infinite, nan;
    wire [9:0] exponent;
    wire [23:0] significand;
    lm_float_unpack #(.E(8), .M(23), .FLUSH(0)) unpack (
        .clk(clk), .en(en), .a(a), .sign(sign), .zero(zero), .infinite(infinite), .nan(nan),
        .exponent(exponent), .significand(significand)
    );
    wire unused = significand[23];

    wire [10:0] rebiased = {exponent[9], exponent} + (11'd1023 - 11'd127);
    always @(posedge clk) if (en)
        y <= {sign, infinite || nan ? 11'h7ff : zero ? 11'h000 : rebiased, significand[22:0], 29'd0};
endmodule
