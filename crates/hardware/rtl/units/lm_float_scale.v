// ldexp: a times 2 to the power of the signed integer b. Latency 8.
module lm_float_scale #(
    parameter E = 8,
    parameter M = 23
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [31:0]  b,
    output wire [E+M:0] y
);
    wire a_sign, a_zero, a_infinite, a_nan;
    wire [E+1:0] a_exponent;
    wire [M:0] a_significand;
    lm_float_unpack #(.E(E), .M(M), .FLUSH(0)) unpack_a (
        .clk(clk), .en(en), .a(a), .sign(a_sign), .zero(a_zero), .infinite(a_infinite), .nan(a_nan),
        .exponent(a_exponent), .significand(a_significand)
    );

    // Any power beyond E + 2 bits overflows or underflows, as the nearest one within them does.
    wire fits = &b[31:E+1] || ~|b[31:E+1];
    wire [E+1:0] power;
    lm_unit_delay #(.W(E + 2), .CYCLES(3)) beside (
        .clk(clk), .en(en), .a(fits ? b[E+1:0] : {b[31], {(E + 1){!b[31]}}}), .y(power)
    );

    reg sign, zero, infinite, nan;
    reg [E+2:0] exponent;
    reg [M:0] significand;
    always @(posedge clk) if (en) begin
        {sign, zero, infinite, nan, significand} <= {a_sign, a_zero, a_infinite, a_nan, a_significand};
        exponent <= {a_exponent[E+1], a_exponent} + {power[E+1], power};
    end

    lm_float_finish #(.E(E), .M(M), .X(E + 3), .FLUSH(0)) finish (
        .clk(clk), .en(en), .sign(sign), .zero(zero), .infinite(infinite), .nan(nan),
        .exponent(exponent), .significand({1'b0, significand, 2'b00}), .y(y)
    );
endmodule
