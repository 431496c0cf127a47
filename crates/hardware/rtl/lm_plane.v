// A field that stays on the chip between passes. A word is written in each enabled cycle once it `writes`, and one is
// read once it `reads`, to be shown two cycles later. Until it `is_filled`, it shows what is `fetched`.
module lm_plane #(
    parameter WIDTH = 1,
    parameter WORDS = 2
) (
    input  wire             clk,
    input  wire             en,
    input  wire             start,
    input  wire             is_filled,
    input  wire [WIDTH-1:0] fetched,
    input  wire             reads,
    output wire [WIDTH-1:0] y,
    input  wire             writes,
    input  wire [WIDTH-1:0] a
);
    localparam BITS = $clog2(WORDS);
    localparam [31:0] LAST = WORDS - 1;

    // A word of the grid is read before it is written.
    (* no_rw_check *) reg [WIDTH-1:0] words[0:WORDS-1];
    reg [WIDTH-1:0] word, shown;
    reg [BITS-1:0] head, tail;
    reg is_open;
    assign y = is_filled ? shown : fetched;

    always @(posedge clk)
        if (en) begin
            {shown, word} <= {word, words[tail]};
            if (reads && tail != LAST[BITS-1:0]) tail <= tail + 1;
            if (writes && is_open) words[head] <= a;
            if (writes && is_open) {is_open, head} <= {head != LAST[BITS-1:0], head + 1'b1};
            if (start) {is_open, head, tail} <= {1'b1, {2 * BITS{1'b0}}};
        end
endmodule
