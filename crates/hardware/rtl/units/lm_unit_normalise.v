// Shifts `a` left until its top bit is set, but by no more than `limit` if `limited`. W is at most 64. Latency 3.
// Each stage settles one base-4 digit of `count`, so a bit costs one 6-input LUT a stage.
module lm_unit_normalise #(
    parameter W = 28
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire         limited,
    input  wire [5:0]   limit,
    output wire [W-1:0] y,
    output wire [5:0]   count
);
    wire [W-1:0] value[0:3];
    wire [5:0] digits[0:3];  // those of the count so far, then the rest of the limit's
    wire tight[0:3];         // whether the count so far equals the limit

    assign value[0] = a;
    assign digits[0] = limit;
    assign tight[0] = limited;

    genvar i;
    generate
        for (i = 0; i < 3; i = i + 1) begin : stage
            localparam PLACE = 4 - 2 * i;
            localparam STEP = 1 << PLACE;
            localparam [W-1:0] ONES = {W{1'b1}};

            wire [W-1:0] x = value[i];
            wire [1:0] room = digits[i][PLACE+:2];
            wire one = STEP < W && ~|(x & ~(ONES >> STEP)) && !(tight[i] && room == 2'd0);
            wire two = 2 * STEP < W && ~|(x & ~(ONES >> 2 * STEP)) && !(tight[i] && !room[1]);
            wire three = 3 * STEP < W && ~|(x & ~(ONES >> 3 * STEP)) && !(tight[i] && room != 2'd3);
            wire [1:0] digit = {two, three || (one && !two)};

            reg [W-1:0] shifted;
            reg [5:0] settled;
            reg still_tight;
            always @(posedge clk) if (en) begin
                if (digit[1]) shifted <= digit[0] ? x << 3 * STEP : x << 2 * STEP;
                else shifted <= digit[0] ? x << STEP : x;
                settled <= digits[i];
                settled[PLACE+:2] <= digit;
                still_tight <= tight[i] && digit == room;
            end
            assign value[i+1] = shifted;
            assign digits[i+1] = settled;
            assign tight[i+1] = still_tight;
        end
    endgenerate

    assign y = value[3];
    assign count = digits[3];
endmodule
