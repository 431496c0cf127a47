// The write channels of an array's AXI4 master. It gathers elements into bus words, and consecutive words into
// bursts that end at multiples of 2^BURST_BITS words.
module lm_writer #(
    parameter ELEMENT = 32,
    parameter BUS = 512,
    parameter BURST_BITS = 4,
    parameter QUEUE_BITS = 5
) (
    input  wire               clk,
    input  wire               reset,
    input  wire [       63:0] base,
    // Neither `store` while `full`, nor `store` and `flush` together.
    input  wire               store,
    input  wire [       31:0] offset,
    input  wire [ELEMENT-1:0] value,
    output wire               full,
    input  wire               flush,
    output wire               stored,
    output wire               awvalid,
    input  wire               awready,
    output wire [       63:0] awaddr,
    output wire [        7:0] awlen,
    output wire               wvalid,
    input  wire               wready,
    output wire [    BUS-1:0] wdata,
    output wire [  BUS/8-1:0] wstrb,
    output wire               wlast,
    input  wire               bvalid
);
    localparam WORD_AT = $clog2(BUS / ELEMENT);
    localparam BYTES = ELEMENT / 8;

    reg open;
    reg [31:WORD_AT] at;
    reg [BUS-1:0] word;
    reg [BUS/8-1:0] strobes;
    reg [BURST_BITS-1:0] before_it;
    // Bursts that are gathered: those whose words are still here, and those without a response.
    reg [7:0] unsent, unanswered;

    wire moves_on = store && offset[31:WORD_AT] != at;
    wire pushes = open && (moves_on || flush && !full);
    wire ends = !store || offset[31:WORD_AT] != at + 1 || &at[WORD_AT+:BURST_BITS];
    wire [31:WORD_AT] start = at - {{(32 - WORD_AT - BURST_BITS) {1'b0}}, before_it};

    wire words_full, words_empty, bursts_full, bursts_empty;
    wire [31:WORD_AT] sent_start;
    wire [BURST_BITS-1:0] sent_length;
    lm_fifo #(.WIDTH(1 + BUS / 8 + BUS), .BITS(QUEUE_BITS)) word_queue (
        .clk(clk), .reset(reset), .push(pushes), .word({ends, strobes, word}), .full(words_full),
        .pop(wvalid && wready), .first({wlast, wstrb, wdata}), .empty(words_empty)
    );
    lm_fifo #(.WIDTH(32 - WORD_AT + BURST_BITS), .BITS(QUEUE_BITS - BURST_BITS + 1)) burst_queue (
        .clk(clk), .reset(reset), .push(pushes && ends), .word({start, before_it}), .full(bursts_full),
        .pop(awvalid && awready), .first({sent_start, sent_length}), .empty(bursts_empty)
    );

    assign full = words_full || bursts_full || unanswered[7];
    assign stored = !open && unanswered == 0;
    assign awvalid = !bursts_empty;
    assign awaddr = base + ({{(32 + WORD_AT) {1'b0}}, sent_start} << $clog2(BUS / 8));
    assign awlen = {{(8 - BURST_BITS) {1'b0}}, sent_length};
    assign wvalid = unsent != 0 && !words_empty;

    always @(posedge clk) begin
        if (pushes) begin
            open <= 0;
            strobes <= 0;
            before_it <= ends ? 0 : before_it + 1;
        end
        if (store) begin
            {open, at} <= {1'b1, offset[31:WORD_AT]};
            word[offset[WORD_AT-1:0]*ELEMENT+:ELEMENT] <= value;
            strobes[offset[WORD_AT-1:0]*BYTES+:BYTES] <= {BYTES{1'b1}};
        end
        unsent <= unsent + {7'b0, pushes && ends} - {7'b0, wvalid && wready && wlast};
        unanswered <= unanswered + {7'b0, pushes && ends} - {7'b0, bvalid};
        if (reset) {open, before_it, unsent, unanswered} <= 0;
        if (reset) strobes <= 0;
    end
endmodule
