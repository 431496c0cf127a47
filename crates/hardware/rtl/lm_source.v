// Streams a block of an array (see lm_runs), LANES cells in each enabled cycle once they are `due`.
// It fetches ahead as far as its queue has room, and `pauses` the circuit for the next cycle if it will have nothing to show.
module lm_source #(
    parameter ELEMENT = 32,
    parameter BUS = 512,
    parameter ROWS = 0,
    parameter LANES = 1,
    // A power of two that divides LANES, a bus word's cells, and the first element of every run.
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
    output reg  [ELEMENT*LANES-1:0] cells,
    output wire                     pauses,
    output wire                     arvalid,
    input  wire                     arready,
    output wire [             63:0] araddr,
    output wire [              7:0] arlen,
    input  wire                     rvalid,
    input  wire [          BUS-1:0] rdata
);
    localparam A_WORD = BUS / ELEMENT;
    localparam WORD_AT = $clog2(A_WORD);
    localparam RING_AT = $clog2(2 * (A_WORD + LANES - GRAIN));
    localparam RING = ELEMENT << RING_AT;
    localparam BITS = RING_AT + 2;
    localparam [BITS-1:0] TAKEN = LANES[BITS-1:0];

    wire claimed, is_queued, open, is_last, no_runs, asked, full, has_run;
    wire [BURST_BITS-1:0] further;
    wire [BUS-1:0] word;
    wire [BITS-1:0] place, beyond, next_run;
    wire [LANES-1:0] used;
    reg [QUEUE_BITS:0] credit;
    reg [RING-1:0] ring;
    reg [BITS-1:WORD_AT] filled;
    reg is_shown;

    wire [BITS-1:0] spare = {filled, {WORD_AT{1'b0}}} - place - TAKEN;
    wire [BITS-1:WORD_AT] held = filled - place[BITS-1:WORD_AT], past_run = filled - beyond[BITS-1:WORD_AT];
    wire brings = is_queued && !held[RING_AT];
    wire shows = open && (!spare[BITS-1] || is_last && !past_run[BITS-1]) && (!is_shown || en && due);
    wire unused = &{1'b0, asked, full, used, spare, held, past_run, beyond, has_run, next_run};

    lm_bursts #(.ELEMENT(ELEMENT), .BUS(BUS), .ROWS(ROWS), .BURST_BITS(BURST_BITS)) bursts (
        .clk(clk), .reset(reset), .start(start), .base(base), .block(block), .further(further),
        .allowed(credit[QUEUE_BITS:BURST_BITS] != 0), .claimed(claimed), .done(asked),
        .valid(arvalid), .ready(arready), .address(araddr), .length(arlen)
    );
    lm_queue #(.WIDTH(BUS), .BITS(QUEUE_BITS)) queue (
        .clk(clk), .reset(reset), .push(rvalid), .word(rdata), .full(full), .pop(brings), .first(word), .valid(is_queued)
    );
    lm_cursor #(.WORD_AT(WORD_AT), .ROWS(ROWS), .LANES(LANES), .GRAIN(GRAIN), .BITS(BITS)) cursor (
        .clk(clk), .reset(reset), .start(start), .block(block), .step(shows), .open(open), .is_last(is_last),
        .place(place), .beyond(beyond), .used(used), .has_run(has_run), .next_run(next_run), .no_runs(no_runs)
    );

    wire will_show = shows || is_shown && !(en && due);
    assign pauses = start || !will_show && (open || !no_runs);

    // The long turns come first, since fewer cells then matter to the short ones.
    wire [RING-1:0] turned[$clog2(GRAIN):RING_AT]  /* verilator split_var */;
    assign turned[RING_AT] = ring;
    genvar at;
    generate
        for (at = $clog2(GRAIN); at < RING_AT; at = at + 1) begin : turn
            wire [RING-1:0] from = turned[at+1];
            assign turned[at] = place[at] ? {from[(ELEMENT<<at)-1:0], from[RING-1:ELEMENT<<at]} : from;
        end
        for (at = 0; at < RING / BUS; at = at + 1) begin : slot
            always @(posedge clk) if (brings && filled[RING_AT-1:WORD_AT] == at) ring[BUS*at+:BUS] <= word;
        end
    endgenerate

    always @(posedge clk) begin
        credit <= credit + {{QUEUE_BITS{1'b0}}, brings} + (claimed ? ~{{(QUEUE_BITS + 1 - BURST_BITS) {1'b0}}, further} : 0);
        if (brings) filled <= filled + 1;
        if (shows) cells <= turned[$clog2(GRAIN)][ELEMENT*LANES-1:0];
        is_shown <= will_show;
        if (reset) {credit, filled, is_shown} <= {1'b1, {(QUEUE_BITS + BITS - WORD_AT + 1) {1'b0}}};
    end
endmodule
