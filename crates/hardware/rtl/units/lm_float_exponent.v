// logb: the exponent of a, as a float. Latency 10.
module lm_float_exponent #(
    parameter E = 8,
    parameter M = 23
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    output reg  [E+M:0] y
);
    localparam [E+1:0] BIAS = {3'b000, {(E - 1){1'b1}}};

    wire a_sign, a_zero, a_infinite, a_nan;
    wire [E+1:0] a_exponent;
    wire [M:0] a_significand;
    lm_float_unpack #(.E(E), .M(M), .FLUSH(0)) unpack_a (
        .clk(clk), .en(en), .a(a), .sign(a_sign), .zero(a_zero), .infinite(a_infinite), .nan(a_nan),
        .exponent(a_exponent), .significand(a_significand)
    );

    wire unused = &{a_sign, a_significand};

    reg [E+1:0] power;
    always @(posedge clk) if (en) power <= a_exponent - BIAS;

    wire [E+M:0] converted;
    lm_float_from_int #(.E(E), .M(M), .W(E + 2), .SIGNED(1)) convert (.clk(clk), .en(en), .a(power), .y(converted));

    wire zero, infinite, nan;
    lm_unit_delay #(.W(3), .CYCLES(6)) beside (
        .clk(clk), .en(en), .a({a_zero, a_infinite, a_nan}), .y({zero, infinite, nan})
    );

    always @(posedge clk) if (en) y <= zero || infinite || nan ? {zero, {E{1'b1}}, nan, {(M - 1){1'b0}}} : converted;
endmodule
