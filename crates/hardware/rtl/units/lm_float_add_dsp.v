// The f32 lm_float_add with its shifts in two multipliers of 25 by 18 bits. One aligns and adds, by a factor of plus
// or minus a power of two. The other normalises, and its adder rounds and packs. Latency 8.
module lm_float_add_dsp #(
    parameter FLUSH = 0,
    parameter SUBTRACT = 0
) (
    input  wire        clk,
    input  wire        en,
    input  wire [31:0] a,
    input  wire [31:0] b,
    output wire [31:0] y
);
`ifdef LM_BEHAVIOURAL
    lm_float_behavioural #(.W(32), .OPERATION("+"), .FLUSH(FLUSH), .LATENCY(8)) model (
        .clk(clk), .en(en), .a(a), .b({b[31] ^ (SUBTRACT != 0), b[30:0]}), .y(y)
    );
`else
    // {exponent, significand}. A subnormal has the exponent of the least normal number, and no leading bit.
    function [31:0] opened(input [30:0] x);
        if (FLUSH != 0) opened = {x[30:23], 1'b1, x[22:0]};
        else opened = {x[30:24], x[23] || ~|x[30:23], |x[30:23], x[22:0]};
    endfunction

    // 1: compare. An infinity or a NaN passes as the greater, with nothing added to it.
    wire [31:0] a0 = opened(a[30:0]), b0 = opened(b[30:0]);
    wire b_sign = b[31] ^ (SUBTRACT != 0);
    wire [8:0] apart = {1'b0, a0[31:24]} - {1'b0, b0[31:24]};
    wire [1:0] special = {&a[30:23], &b[30:23]}, flushed = FLUSH != 0 ? {~|a[30:23], ~|b[30:23]} : 2'b00;
    reg [31:0] a1, b1;
    reg [4:0] distance1;
    reg swap1, a_sign1, opposite1, alone1, invalid1, flushed1;
    always @(posedge clk) if (en) begin
        {a1, b1, a_sign1, opposite1} <= {a0, b0, a[31], a[31] ^ b_sign};
        swap1 <= a[30:0] < b[30:0];
        distance1 <= apart[4:0] ^ ({5{apart[8]}} & {|apart[3:0], |apart[2:0], |apart[1:0], apart[0], 1'b0});
        alone1 <= |special || |flushed || (apart[8] ? ~&apart[7:5] || ~|apart[4:0] : |apart[7:5]);
        {invalid1, flushed1} <= {&special, &flushed};
    end

    // 2: order. From a distance of 16 on, the lesser first moves by 10 places, and its last bit is sticky.
    wire [23:0] lesser = swap1 ? a1[23:0] : b1[23:0];
    reg [17:0] factor;
    integer at;
    always @(*) for (at = 0; at < 18; at = at + 1) begin : factor_bit
        integer distance, place;
        factor[at] = 1'b0;
        for (distance = 0; distance < 26; distance = distance + 1) begin
            place = (distance < 16 ? 15 : 25) - distance;
            if (at >= place) factor[at] = factor[at] || distance1 == distance[4:0] && (at == place || opposite1);
        end
    end

    reg sign2, opposite2;
    reg [7:0] exponent2;
    reg [23:0] greater2, lesser2;
    reg [17:0] factor2;
    always @(posedge clk) if (en) begin
        {sign2, opposite2} <= {opposite1 ? !flushed1 && a_sign1 != swap1 : a_sign1, opposite1};
        {exponent2, greater2} <= (swap1 ? b1 : a1) | {9'b0, invalid1 && opposite1, 22'b0};
        lesser2 <= distance1[4] ? {10'b0, lesser[23:11], |lesser[10:0]} : lesser;
        factor2 <= alone1 ? 18'b0 : factor;
    end

    // 3, 4: align and add.
    reg signed [40:0] aligned3, greater3, sum4;
    always @(posedge clk) if (en) begin
        aligned3 <= $signed({1'b0, lesser2}) * $signed(factor2);
        greater3 <= {2'b00, greater2, 15'b0};
        sum4 <= aligned3 + greater3;
    end

    wire sign5, opposite5;
    wire [7:0] exponent5;
    lm_unit_delay #(.W(10), .CYCLES(3)) beside_sum (
        .clk(clk), .en(en), .a({sign2, opposite2, exponent2}), .y({sign5, opposite5, exponent5})
    );

    // 5: count leading zeros, and decide the rounding. A sum that moves by more than two places is exact.
    wire [27:0] sum = {sum4[39:13], |sum4[12:0]};
    wire [31:0] padded = {sum[27:2], 6'b0};
    wire sixteen = ~|padded[31:16];
    wire [15:0] half = sixteen ? padded[15:0] : padded[31:16];
    wire eight = ~|half[15:8];
    wire [7:0] quarter = eight ? half[7:0] : half[15:8];
    wire four = ~|quarter[7:4];
    wire [3:0] last = four ? quarter[3:0] : quarter[7:4];
    wire [2:0] ending = sum[27] ? {sum[4:3], |sum[2:0]} : sum[26] ? {sum[3:2], |sum[1:0]} : sum[2:0];
    reg [27:2] sum5;
    reg [4:0] zeros5;
    reg up5;
    always @(posedge clk) if (en) begin
        sum5 <= sum[27:2];
        zeros5 <= {sixteen, eight, four, ~|last[3:2], !last[3] && (last[2] || !last[1])};
        up5 <= ending[1] && (ending[2] || ending[0]);
    end

    // 6: normalise, but not below the least exponent. From 16 places on, the sum first moves by 14.
    wire [8:0] lowered = {1'b0, exponent5} - {4'b0, zeros5};
    wire zero = &zeros5[4:2], vanishes = zero || FLUSH != 0 && lowered[8];
    wire overflows = &exponent5[7:1] && sum5[27];
    wire [4:0] count = FLUSH == 0 && lowered[8] ? exponent5[4:0] : zeros5;
    reg [15:0] power;
    always @(*) for (at = 0; at < 16; at = at + 1)
        power[at] = count == at[4:0] || at >= 2 && at < 12 && count == at[4:0] + 5'd14;

    reg sign6, leading6, half6, up6;
    reg [7:0] exponent6;
    reg [23:0] sum6;
    reg [15:0] power6;
    always @(posedge clk) if (en) begin
        sign6 <= sign5 && !(zero && opposite5);
        sum6 <= count[4] ? {sum5[11:2], 14'b0} : sum5[25:2];
        power6 <= vanishes || overflows ? 16'b0 : power;
        exponent6 <= zero || lowered[8] ? 8'b0 : lowered[7:0];
        // The sum's two top bits do not fit the multiplier, and go to its adder.
        leading6 <= |sum5[27:26] && !vanishes;
        {half6, up6} <= overflows ? 2'b00 : {&sum5[27:26], up5};
    end

    // 7, 8: the leading bit, and a carry out of the rounded fraction, raise the exponent.
    reg sign7, sign8;
    reg [32:0] shifted7, rest7, packed8;
    always @(posedge clk) if (en) begin
        shifted7 <= sum6 * power6;
        rest7 <= {exponent6 + {7'b0, leading6}, half6, 21'b0, up6, 2'b00};
        packed8 <= shifted7 + rest7;
        {sign8, sign7} <= {sign7, sign6};
    end
    assign y = {sign8, packed8[32:2]};
    wire unused = &{1'b0, sum4[40], last[0], packed8[1:0]};
`endif
endmodule
