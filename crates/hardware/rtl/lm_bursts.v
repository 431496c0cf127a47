// Cuts `count` elements from element `first` of an array into bursts that end at multiples of 2^BURST_BITS bus words.
module lm_bursts #(
    parameter ELEMENT = 32,
    parameter BUS = 512,
    parameter BURST_BITS = 4
) (
    input  wire                clk,
    input  wire                reset,
    input  wire                start,
    input  wire [        63:0] base,
    input  wire [        31:0] first,
    input  wire [        31:0] count,
    // The bus words that hold them; known with `start`.
    output wire [        31:0] words,
    output reg                 pending,
    output wire [        63:0] address,
    output wire [BURST_BITS:0] beats,
    input  wire                taken
);
    localparam WORD_AT = $clog2(BUS / ELEMENT);

    reg [31:0] at, last;
    wire [31:0] last_word = (first + count - 1) >> WORD_AT;
    wire is_last = at[31:BURST_BITS] == last[31:BURST_BITS];
    wire [BURST_BITS-1:0] ends_at = is_last ? last[BURST_BITS-1:0] : {BURST_BITS{1'b1}};
    assign words = count == 0 ? 0 : last_word - (first >> WORD_AT) + 1;
    assign beats = {1'b0, ends_at - at[BURST_BITS-1:0]} + 1;
    assign address = base + ({32'b0, at} << $clog2(BUS / 8));

    always @(posedge clk) begin
        if (taken) {pending, at} <= {!is_last, at[31:BURST_BITS] + 1'b1, {BURST_BITS{1'b0}}};
        if (start) {pending, at, last} <= {count != 0, first >> WORD_AT, last_word};
        if (reset) pending <= 0;
    end
endmodule
