// Shifts `a` left until its top bit is set, but by no more than `limit` if `limited`. W is at most 64. Latency 3.
// Each stage shifts by one base-4 digit of `count` and finds the next. A digit that comes straight from a
// register keeps synthesis from copying its logic into every bit of the shift.
module lm_unit_normalise #(
    parameter W = 28
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire         limited,
    input  wire [5:0]   limit,
    output reg  [W-1:0] y,
    output reg  [5:0]   count
);
    localparam [W-1:0] ONES = {W{1'b1}};

    // How many groups of `stride` zeros lead `x`: at most 3, or `room` if `bound`.
    function [1:0] groups(input [W-1:0] x, input integer stride, input bound, input [1:0] room);
        reg one, two, three;
        begin
            one = stride < W && ~|(x & ~(ONES >> stride)) && !(bound && room == 2'd0);
            two = 2 * stride < W && ~|(x & ~(ONES >> 2 * stride)) && !(bound && !room[1]);
            three = 3 * stride < W && ~|(x & ~(ONES >> 3 * stride)) && !(bound && room != 2'd3);
            groups = {two, three || (one && !two)};
        end
    endfunction

    function [W-1:0] shifted(input [W-1:0] x, input [1:0] digit, input integer stride);
        if (digit[1]) shifted = digit[0] ? x << 3 * stride : x << 2 * stride;
        else shifted = digit[0] ? x << stride : x;
    endfunction

    wire [1:0] sixteens = groups(a, 16, limited, limit[5:4]);
    wire [W-1:0] coarse = shifted(a, sixteens, 16);
    wire tight = limited && sixteens == limit[5:4]; // the count so far equals the limit

    reg [W-1:0] coarse1, fine2;
    reg [5:2] count1;
    reg [5:0] count2;
    reg [3:0] limit1;
    reg tight1;
    wire [W-1:0] fine = shifted(coarse1, count1[3:2], 4);

    always @(posedge clk) if (en) begin
        {coarse1, limit1, tight1} <= {coarse, limit[3:0], tight};
        count1 <= {sixteens, groups(coarse, 4, tight, limit[3:2])};

        fine2 <= fine;
        count2 <= {count1, groups(fine, 1, tight1 && count1[3:2] == limit1[3:2], limit1[1:0])};

        y <= shifted(fine2, count2[1:0], 1);
        count <= count2;
    end
endmodule
