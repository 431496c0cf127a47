// Shifts `a` right. Bit 0 is sticky: it gathers every bit shifted out. W is 17 to 64, and A at least 7. Latency 2.
// A shift far beyond the width gives plain zero, since so small a rest never changes a rounding to nearest.
// The last step, by one place, follows the registers, so that it can share its LUTs with the user's adder.
module lm_unit_align #(
    parameter W = 27,
    parameter A = 8
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire [A-1:0] amount,
    output wire [W-1:0] y
);
    localparam [W-1:0] ONES = {W{1'b1}};

    // `x` shifted by `digit` times `step`.
    function [W-1:0] shifted(input [W-1:0] x, input [1:0] digit, input integer step);
        begin
            if (digit[1]) shifted = digit[0] ? x >> 3 * step : x >> 2 * step;
            else shifted = digit[0] ? x >> step : x;
            shifted[0] = x[0]
                || (digit != 2'd0 && |(x & ~(ONES << (step + 1))))
                || (digit[1] && |(x & ~(ONES << (2 * step + 1))))
                || (digit == 2'd3 && |(x & ~(ONES << (3 * step + 1))));
        end
    endfunction

    wire far = |amount[A-1:6] || (W <= 32 && amount[5]);

    reg [W-1:0] coarse, fine;
    reg [2:0] rest;
    reg odd;
    always @(posedge clk) if (en) begin
        coarse <= far ? {W{1'b0}} : shifted(shifted(a, {1'b0, W > 32 && amount[5]}, 32), amount[4:3], 8);
        rest <= amount[2:0];
        fine <= shifted(coarse, rest[2:1], 2);
        odd <= rest[0];
    end
    assign y = shifted(fine, {1'b0, odd}, 1);
endmodule
