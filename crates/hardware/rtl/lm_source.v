// Streams `count` elements from element `first` of an array, LANES in each enabled cycle once they are `due`.
// It fetches ahead as far as its queue has room, and `holds` the circuit if that was not enough.
module lm_source #(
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
    output wire [ELEMENT*LANES-1:0] cells,
    output wire                     holds,
    output wire                     arvalid,
    input  wire                     arready,
    output wire [             63:0] araddr,
    output wire [              7:0] arlen,
    input  wire                     rvalid,
    input  wire [          BUS-1:0] rdata
);
    localparam A_WORD = BUS / ELEMENT;
    localparam WORD_AT = $clog2(A_WORD);
    localparam ROOM = A_WORD + LANES;
    localparam [QUEUE_BITS:0] BURST = 1 << BURST_BITS;
    localparam [9:0] TAKEN = LANES[9:0], BROUGHT = A_WORD[9:0], PLACES = (1 << $clog2(LANES)) - 1;

    wire pending, full, empty;
    wire [BURST_BITS:0] beats;
    wire [31:0] words;
    wire [BUS-1:0] word;
    reg [QUEUE_BITS:0] credit;
    reg [31:0] words_left, cells_left;
    reg wanted, exhausted;
    reg [WORD_AT-1:0] to_skip;
    reg [ELEMENT*ROOM-1:0] held;
    reg [9:0] fill;

    wire takes = en && due && wanted;
    wire skips = to_skip != 0 && fill != 0;
    wire [9:0] kept = takes ? (fill > TAKEN ? fill - TAKEN : 0) : fill - {9'b0, skips};
    wire brings = !empty && kept < TAKEN;
    wire [ELEMENT*ROOM-1:0] moved = takes ? held >> ELEMENT * LANES : skips ? held >> ELEMENT : held;
    wire [9:0] place = kept & PLACES;
    wire [ELEMENT*ROOM-1:0] brought = {{ELEMENT * LANES{1'b0}}, word} << ELEMENT * place;
    wire unused = &{1'b0, full};

    lm_bursts #(.ELEMENT(ELEMENT), .BUS(BUS), .BURST_BITS(BURST_BITS)) cutter (
        .clk(clk), .reset(reset), .start(start), .base(base), .first(first), .count(count), .words(words),
        .pending(pending), .address(araddr), .beats(beats), .taken(arvalid && arready)
    );
    lm_fifo #(.WIDTH(BUS), .BITS(QUEUE_BITS)) queue (
        .clk(clk), .reset(reset), .push(rvalid), .word(rdata), .full(full), .pop(brings), .first(word), .empty(empty)
    );

    assign arvalid = pending && credit >= BURST;
    assign arlen = {{(7 - BURST_BITS) {1'b0}}, beats} - 8'd1;
    assign cells = held[ELEMENT*LANES-1:0];
    assign holds = due && wanted && (to_skip != 0 || fill < TAKEN && !exhausted);

    always @(posedge clk) begin
        credit <= credit + {{QUEUE_BITS{1'b0}}, brings} - (arvalid && arready ? {{(QUEUE_BITS - BURST_BITS) {1'b0}}, beats} : 0);
        held <= brings ? moved | brought : moved;
        fill <= brings ? kept + BROUGHT : kept;
        if (skips) to_skip <= to_skip - 1;
        if (brings) {words_left, exhausted} <= {words_left - 32'd1, words_left == 1};
        if (takes) {cells_left, wanted} <= {cells_left - LANES, cells_left > LANES};
        if (start) begin
            {held, fill, exhausted} <= 0;
            {words_left, cells_left, wanted, to_skip} <= {words, count, count != 0, first[WORD_AT-1:0]};
        end
        if (reset) {credit, wanted} <= {1'b1, {QUEUE_BITS{1'b0}}, 1'b0};
    end
endmodule
