// Stores a stream to a block of an array (see lm_runs): LANES cells in each enabled cycle once they are `due`, but
// only those that `mask` names. It `pauses` the circuit for the next cycle if it will have no room.
// The parameters are those of lm_source.
module lm_sink #(
    parameter ELEMENT = 32,
    parameter BUS = 512,
    parameter ROWS = 0,
    parameter LANES = 1,
    parameter GRAIN = 1,
    parameter BURST_BITS = 4,
    parameter QUEUE_BITS = 8
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire                     en,
    input  wire                     start,
    input  wire [             63:0] base,
    input  wire [            223:0] block,
    input  wire                     due,
    input  wire [ELEMENT*LANES-1:0] cells,
    input  wire [        LANES-1:0] mask,
    output wire                     pauses,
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
    localparam RING_AT = $clog2(2 * (A_WORD + LANES - GRAIN));
    localparam RING = 1 << RING_AT;
    localparam BITS = RING_AT + 2;
    // The lanes are turned within the next power of two, which the ring repeats.
    localparam TURNED = 1 << $clog2(LANES);
    localparam [31:0] MOST_HELD = RING - LANES, MOST_BEFORE = RING - 2 * LANES;

    wire claimed, announced, is_queued, is_full, open, is_last, has_run, no_runs, no_lengths, many_lengths;
    wire [BURST_BITS-1:0] further, sent_further;
    wire [BITS-1:0] place, beyond, next_run;
    wire [LANES-1:0] used;
    wire [A_WORD-1:0] strobes;
    // Queued words that no burst has claimed, and bursts without a response.
    reg [QUEUE_BITS:0] unclaimed;
    reg [7:0] unanswered;
    reg [BURST_BITS-1:0] beat;
    reg [ELEMENT*RING-1:0] ring;
    reg [RING-1:0] marks;
    reg [BITS-1:WORD_AT] emptied;

    wire [BITS-1:0] held = place - {emptied, {WORD_AT{1'b0}}};
    wire [RING_AT-1:WORD_AT] slot = emptied[RING_AT-1:WORD_AT];
    wire gives = en && due && open;
    wire sends = held[BITS-1:WORD_AT] != 0 && !is_full;
    wire [2*RING-1:0] marked = {{(2 * RING - LANES) {1'b0}}, mask & used} << place[RING_AT-1:0];
    wire [RING-1:0] given = gives ? marked[RING-1:0] | marked[2*RING-1:RING] : 0;
    wire [RING-1:0] sent = sends ? {{(RING - A_WORD) {1'b0}}, {A_WORD{1'b1}}} << A_WORD * slot : 0;
    wire unused = &{1'b0, beyond, held};

    lm_cursor #(.WORD_AT(WORD_AT), .ROWS(ROWS), .LANES(LANES), .GRAIN(GRAIN), .BITS(BITS)) cursor (
        .clk(clk), .reset(reset), .start(start), .block(block), .step(gives), .open(open), .is_last(is_last),
        .place(place), .beyond(beyond), .used(used), .has_run(has_run), .next_run(next_run), .no_runs(no_runs)
    );
    lm_queue #(.WIDTH(A_WORD + BUS), .BITS(QUEUE_BITS)) queue (
        .clk(clk), .reset(reset), .push(sends), .word({marks[A_WORD*slot+:A_WORD], ring[BUS*slot+:BUS]}), .full(is_full),
        .pop(wvalid && wready), .first({strobes, wdata}), .valid(is_queued)
    );
    lm_bursts #(.ELEMENT(ELEMENT), .BUS(BUS), .ROWS(ROWS), .BURST_BITS(BURST_BITS)) bursts (
        .clk(clk), .reset(reset), .start(start), .base(base), .block(block), .further(further),
        .allowed(unclaimed > {{(QUEUE_BITS + 1 - BURST_BITS) {1'b0}}, further} && !many_lengths && !unanswered[7]),
        .claimed(claimed), .done(announced), .valid(awvalid), .ready(awready), .address(awaddr), .length(awlen)
    );
    lm_fifo #(.WIDTH(BURST_BITS), .BITS(2)) lengths (
        .clk(clk), .reset(reset), .push(claimed), .word(further), .full(many_lengths),
        .pop(wvalid && wready && wlast), .first(sent_further), .empty(no_lengths)
    );

    assign wvalid = is_queued && !no_lengths;
    assign wlast = beat == sent_further;
    assign stored = announced && unanswered == 0;

    // Whether the ring will be too full if it then holds the cells before `next`. All three cases are worked out
    // before `en` chooses one.
    function is_crowded(input [BITS-1:0] next, input [BITS-1:0] most, input [BITS-1:WORD_AT] gone, input one_goes);
        reg [BITS-1:0] spare;
        begin
            spare = {gone, {WORD_AT{1'b0}}} + most - next;
            is_crowded = spare[BITS-1] && !(one_goes && &spare[BITS-1:WORD_AT]);
        end
    endfunction
    wire if_resting = is_crowded(place, MOST_HELD[BITS-1:0], emptied, sends);
    wire if_stepping = is_crowded(place, MOST_BEFORE[BITS-1:0], emptied, sends);
    wire if_between = has_run ? is_crowded(next_run, MOST_HELD[BITS-1:0], emptied, sends) : !no_runs;
    assign pauses = start || (!open || gives && is_last ? if_between : gives ? if_stepping : if_resting);

    wire [ELEMENT*TURNED-1:0] turned[$clog2(GRAIN):$clog2(LANES)]  /* verilator split_var */;
    genvar at;
    generate
        for (at = 0; at < TURNED; at = at + 1) begin : lane
            assign turned[$clog2(GRAIN)][ELEMENT*at+:ELEMENT] = cells[ELEMENT*(at%LANES)+:ELEMENT];
        end
        for (at = $clog2(GRAIN); at < $clog2(LANES); at = at + 1) begin : turn
            localparam STAYS = ELEMENT * (TURNED - (1 << at));
            wire [ELEMENT*TURNED-1:0] from = turned[at];
            assign turned[at+1] = place[at] ? {from[STAYS-1:0], from[ELEMENT*TURNED-1:STAYS]} : from;
        end
        for (at = 0; at < RING; at = at + 1) begin : kept
            always @(posedge clk) if (given[at]) ring[ELEMENT*at+:ELEMENT] <= turned[$clog2(LANES)][ELEMENT*(at%TURNED)+:ELEMENT];
        end
        for (at = 0; at < A_WORD; at = at + 1) begin : widened
            assign wstrb[at*ELEMENT/8+:ELEMENT/8] = {ELEMENT / 8{strobes[at]}};
        end
    endgenerate

    initial ring = 0;
    always @(posedge clk) begin
        marks <= marks & ~sent | given;
        if (sends) emptied <= emptied + 1;
        if (wvalid && wready) beat <= wlast ? 0 : beat + 1;
        unclaimed <= unclaimed + {{QUEUE_BITS{1'b0}}, sends} + (claimed ? ~{{(QUEUE_BITS + 1 - BURST_BITS) {1'b0}}, further} : 0);
        unanswered <= unanswered + {7'b0, claimed} - {7'b0, bvalid};
        if (reset) {marks, emptied, beat, unclaimed, unanswered} <= 0;
    end
endmodule
