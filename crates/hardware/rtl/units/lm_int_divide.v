// C's a / b, or a % b with REMAINDER. Both are 0 if b is. Latency 19 for 32 bits and 67 for 64.
module lm_int_divide #(
    parameter W = 32,
    parameter SIGNED = 1,
    parameter REMAINDER = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire [W-1:0] b,
    output reg  [W-1:0] y
);
    localparam STEPS = W <= 32 ? 2 : 1;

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

    wire [W-1:0] quotient, remainder;
    lm_unit_quotient #(.W(W), .N(W), .STEPS(STEPS)) divide (
        .clk(clk), .en(en), .high({W{1'b0}}), .low(dividend), .divisor(divisor),
        .quotient(quotient), .remainder(remainder)
    );

    wire negative, by_zero;
    lm_unit_delay #(.W(2), .CYCLES(W / STEPS + 2)) beside (
        .clk(clk), .en(en), .a({a_negative ^ (REMAINDER == 0 && b_negative), ~|b}), .y({negative, by_zero})
    );

    always @(posedge clk) if (en) y <= by_zero ? {W{1'b0}} : negated_if(negative, REMAINDER != 0 ? remainder : quotient);
endmodule
