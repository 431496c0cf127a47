// C's a / b, or a % b with REMAINDER. Both are 0 if b is. The magnitude of `a` has N bits, an even number, and that of
// `b` has D. Latency N / 2 + 3 if D is at most 32, else N + 3.
module lm_int_divide #(
    parameter W = 32,
    parameter N = 32,
    parameter D = 32,
    parameter SIGNED = 1,
    parameter REMAINDER = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire [W-1:0] b,
    output reg  [W-1:0] y
);
    localparam STEPS = D <= 32 ? 2 : 1;

    function [W-1:0] negated_if(input negate, input [W-1:0] x);
        negated_if = (x ^ {W{negate}}) + {{(W - 1){1'b0}}, negate};
    endfunction

    wire a_negative = SIGNED != 0 && a[W-1];
    wire b_negative = SIGNED != 0 && b[W-1];
    reg [W-1:0] dividend, divisor;
    always @(posedge clk) if (en) begin
        dividend <= negated_if(a_negative, a);
        divisor <= negated_if(b_negative, b);
    end

    wire [W:0] quotient, remainder;
    assign {quotient[W:N], remainder[W:D]} = 0;
    wire unused = &{1'b0, dividend, divisor, quotient[W], remainder[W]};
    lm_unit_quotient #(.W(D), .N(N), .STEPS(STEPS)) divide (
        .clk(clk), .en(en), .high({D{1'b0}}), .low(dividend[N-1:0]), .divisor(divisor[D-1:0]),
        .quotient(quotient[N-1:0]), .remainder(remainder[D-1:0])
    );

    wire negative, by_zero;
    lm_unit_delay #(.W(2), .CYCLES(N / STEPS + 2)) beside (
        .clk(clk), .en(en), .a({a_negative ^ (REMAINDER == 0 && b_negative), ~|b}), .y({negative, by_zero})
    );

    wire [W-1:0] magnitude = REMAINDER != 0 ? remainder[W-1:0] : quotient[W-1:0];
    always @(posedge clk) if (en) y <= by_zero ? {W{1'b0}} : negated_if(negative, magnitude);
endmodule
