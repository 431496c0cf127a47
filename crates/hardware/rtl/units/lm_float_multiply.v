// a * b. Latency 5 for f32 and 6 for f64 with FLUSH, and 5 more without.
module lm_float_multiply #(
    parameter E = 8,
    parameter M = 23,
    parameter FLUSH = 0,
    parameter TILE = 17
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [E+M:0] b,
    output wire [E+M:0] y
);
    localparam CORE = M < 24 ? 3 : 4;

`ifdef LM_BEHAVIOURAL
    lm_float_behavioural #(.W(E + M + 1), .OPERATION("*"), .FLUSH(FLUSH), .LATENCY(CORE + (FLUSH != 0 ? 2 : 7))) model (
        .clk(clk), .en(en), .a(a), .b(b), .y(y)
    );
    wire unused = TILE[0];
`else
    localparam [E+1:0] BIAS = {3'b000, {(E - 1){1'b1}}};

    wire a_sign, a_zero, a_infinite, a_nan;
    wire [E+1:0] a_exponent;
    wire [M:0] a_significand;
    lm_float_unpack #(.E(E), .M(M), .FLUSH(FLUSH)) unpack_a (
        .clk(clk), .en(en), .a(a), .sign(a_sign), .zero(a_zero), .infinite(a_infinite), .nan(a_nan),
        .exponent(a_exponent), .significand(a_significand)
    );

    wire b_sign, b_zero, b_infinite, b_nan;
    wire [E+1:0] b_exponent;
    wire [M:0] b_significand;
    lm_float_unpack #(.E(E), .M(M), .FLUSH(FLUSH)) unpack_b (
        .clk(clk), .en(en), .a(b), .sign(b_sign), .zero(b_zero), .infinite(b_infinite), .nan(b_nan),
        .exponent(b_exponent), .significand(b_significand)
    );

    wire [2*M+1:0] product;
    lm_unit_product #(.W(M + 1), .Y(2 * M + 2), .TILE(TILE)) multiply (
        .clk(clk), .en(en), .a(a_significand), .b(b_significand), .y(product)
    );

    wire any_zero = a_zero || b_zero;
    wire any_infinite = a_infinite || b_infinite;
    reg [3:0] flags1;
    reg [E+1:0] sum1;
    always @(posedge clk) if (en) begin
        flags1 <= {a_sign ^ b_sign, any_zero, any_infinite, a_nan || b_nan || (any_zero && any_infinite)};
        sum1 <= a_exponent + b_exponent;
    end

    wire sign, zero, infinite, nan;
    wire [E+1:0] exponent;
    lm_unit_delay #(.W(E + 6), .CYCLES(CORE - 1)) beside (
        .clk(clk), .en(en), .a({flags1, sum1 - BIAS}), .y({sign, zero, infinite, nan, exponent})
    );

    lm_float_finish #(.E(E), .M(M), .FLUSH(FLUSH)) finish (
        .clk(clk), .en(en), .sign(sign), .zero(zero), .infinite(infinite), .nan(nan),
        .exponent(exponent), .significand({product[2*M+1:M-1], |product[M-2:0]}), .y(y)
    );
`endif
endmodule
