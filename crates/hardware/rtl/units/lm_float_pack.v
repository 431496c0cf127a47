// Rounds to nearest even and packs. `significand` is {leading bit, fraction, guard, sticky}; `exponent` is biased and
// signed. `nan` overrides `infinite`, and that `zero`. Latency 1.
// Without FLUSH, a result below the normal range arrives shifted, with a leading 0. With it, such a result is zero.
module lm_float_pack #(
    parameter E = 8,
    parameter M = 23,
    parameter X = E + 2,
    parameter FLUSH = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire         sign,
    input  wire         zero,
    input  wire         infinite,
    input  wire         nan,
    input  wire [X-1:0] exponent,
    input  wire [M+2:0] significand,
    output reg  [E+M:0] y
);
    wire leading = significand[M+2];
    wire [E-1:0] field = FLUSH != 0 || leading ? exponent[E-1:0] : {E{1'b0}};
    wire up = significand[1] && (significand[2] || significand[0]);
    // A carry out of the fraction raises the exponent, to infinity if need be.
    wire [E+M-1:0] rounded = {field, significand[M+1:2]} + {{(E + M - 1){1'b0}}, up};

    wire vanishes = zero || (FLUSH != 0 && (!leading || exponent[X-1]));
    wire overflows = leading && !vanishes && (|exponent[X-2:E] || &exponent[E-1:0]);
    wire all_ones = nan || infinite || overflows;
    wire no_fraction = all_ones || vanishes || (FLUSH != 0 && ~|field);

    always @(posedge clk) if (en) begin
        y[E+M] <= sign;
        y[M+:E] <= all_ones ? {E{1'b1}} : vanishes ? {E{1'b0}} : rounded[M+:E];
        y[M-1] <= no_fraction ? nan : rounded[M-1];
        y[M-2:0] <= no_fraction ? {(M - 1){1'b0}} : rounded[M-2:0];
    end
endmodule
