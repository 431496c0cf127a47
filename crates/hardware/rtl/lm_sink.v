// Stores a stream to `count` elements from element `first` of an array: LANES in each enabled cycle once they are
// `due`, but only those that `mask` names.
module lm_sink #(
    parameter ELEMENT = 32,
    parameter BUS = 512,
    parameter LANES = 1,
    parameter BURST_BITS = 4,
    parameter QUEUE_BITS = 6
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire                     en,
    input  wire                     start,
    input  wire [             63:0] base,
    input  wire [             31:0] first,
    input  wire [             31:0] count,
    input  wire                     due,
    input  wire [ELEMENT*LANES-1:0] cells,
    input  wire [        LANES-1:0] mask,
    output wire                     holds,
    output wire                     stored,
    output wire                     awvalid,
    input  wire                     awready,
    output wire [             63:0] awaddr,
    output wire [              7:0] awlen,
    output wire                     wvalid,
    input  wire                     wready,
    output wire [          BUS-1:0] wdata,
    output wire [        BUS/8-1:0] wstrb,
    output wire                     wlast,
    input  wire                     bvalid
);
    localparam A_WORD = BUS / ELEMENT;
    localparam WORD_AT = $clog2(A_WORD);
    localparam ROOM = A_WORD + LANES;
    localparam [9:0] GIVEN = LANES[9:0], SENT = A_WORD[9:0];

    wire pending, full, empty;
    wire [BURST_BITS:0] beats;
    wire [31:0] words;
    wire [A_WORD-1:0] strobes;
    // Queued words that no burst has claimed; bursts that are whole but not sent; those without a response.
    reg [QUEUE_BITS:0] unclaimed, unsent;
    reg [7:0] unanswered;
    reg [31:0] words_left, cells_left;
    reg [BURST_BITS-1:0] beat;
    reg wanted, open;
    reg [ELEMENT*ROOM-1:0] held;
    reg [ROOM-1:0] marks;
    reg [9:0] fill;

    wire gives = en && due && wanted;
    wire sends = open && !full && (fill >= SENT || !wanted);
    wire ends = &beat || words_left == 1;
    wire [9:0] kept = sends ? fill - SENT : fill;
    wire [WORD_AT-1:0] place = kept[WORD_AT-1:0];
    wire [LANES-1:0] counted = mask & (cells_left >= LANES ? {LANES{1'b1}} : ~({LANES{1'b1}} << cells_left[9:0]));
    wire [ELEMENT*ROOM-1:0] given = {{BUS{1'b0}}, cells} << ELEMENT * place;
    wire [ROOM-1:0] marked = {{A_WORD{1'b0}}, counted} << place;

    lm_bursts #(.ELEMENT(ELEMENT), .BUS(BUS), .BURST_BITS(BURST_BITS)) cutter (
        .clk(clk), .reset(reset), .start(start), .base(base), .first(first), .count(count), .words(words),
        .pending(pending), .address(awaddr), .beats(beats), .taken(awvalid && awready)
    );
    lm_fifo #(.WIDTH(1 + A_WORD + BUS), .BITS(QUEUE_BITS)) queue (
        .clk(clk), .reset(reset), .push(sends), .word({ends, marks[A_WORD-1:0], held[BUS-1:0]}), .full(full),
        .pop(wvalid && wready), .first({wlast, strobes, wdata}), .empty(empty)
    );

    genvar element;
    generate
        for (element = 0; element < A_WORD; element = element + 1) begin : widened
            assign wstrb[element*ELEMENT/8+:ELEMENT/8] = {ELEMENT / 8{strobes[element]}};
        end
    endgenerate
    wire [QUEUE_BITS:0] claimed = {{(QUEUE_BITS - BURST_BITS) {1'b0}}, beats};
    assign awvalid = pending && unclaimed >= claimed && !unanswered[7];
    assign awlen = {{(7 - BURST_BITS) {1'b0}}, beats} - 8'd1;
    assign wvalid = unsent != 0 && !empty;
    assign holds = due && wanted && (fill >= 2 * SENT || fill >= SENT && full);
    assign stored = !pending && unanswered == 0;

    always @(posedge clk) begin
        held <= (sends ? held >> BUS : held) | (gives ? given : 0);
        marks <= (sends ? marks >> A_WORD : marks) | (gives ? marked : 0);
        fill <= gives ? kept + GIVEN : kept;
        if (gives) {cells_left, wanted} <= {cells_left - LANES, cells_left > LANES};
        if (sends) {words_left, open, beat} <= {words_left - 32'd1, words_left != 1, beat + 1'b1};
        unclaimed <= unclaimed + {{QUEUE_BITS{1'b0}}, sends} - (awvalid && awready ? claimed : 0);
        unsent <= unsent + {{QUEUE_BITS{1'b0}}, sends && ends} - {{QUEUE_BITS{1'b0}}, wvalid && wready && wlast};
        unanswered <= unanswered + {7'b0, awvalid && awready} - {7'b0, bvalid};
        if (start) begin
            {held, marks} <= 0;
            {words_left, cells_left, wanted, open} <= {words, count, count != 0, count != 0};
            {fill, beat} <= {{(10 - WORD_AT) {1'b0}}, first[WORD_AT-1:0], first[WORD_AT+:BURST_BITS]};
        end
        if (reset) {unclaimed, unsent, unanswered, wanted, open} <= 0;
    end
endmodule
