// An AXI4 address channel for a block of an array (see lm_runs). Bursts end at multiples of 2^BURST_BITS bus words.
module lm_bursts #(
    parameter ELEMENT = 32,
    parameter BUS = 512,
    parameter ROWS = 0,
    parameter BURST_BITS = 4
) (
    input  wire                  clk,
    input  wire                  reset,
    input  wire                  start,
    input  wire [          63:0] base,
    input  wire [         223:0] block,
    // The next burst's words less one. It is `claimed`, and offered from the cycle after, once it is `allowed`.
    output wire [BURST_BITS-1:0] further,
    input  wire                  allowed,
    output wire                  claimed,
    output wire                  done,
    output reg                   valid,
    input  wire                  ready,
    output reg  [          63:0] address,
    output reg  [           7:0] length
);
    localparam WORD_AT = $clog2(BUS / ELEMENT);
    localparam BURST_AT = WORD_AT + BURST_BITS;

    wire has_run, no_runs;
    wire [31:0] run_at, run_count;
    reg pending;
    reg [31:WORD_AT] at, last;
    wire [31:0] run_last = run_at + run_count - 1;
    wire is_last = at[31:BURST_AT] == last[31:BURST_AT];
    wire unused = &{1'b0, run_last[WORD_AT-1:0]};

    lm_runs #(.ROWS(ROWS)) runs (
        .clk(clk), .reset(reset), .start(start), .block(block), .valid(has_run), .at(run_at), .count(run_count),
        .taken(has_run && !pending), .done(no_runs)
    );

    assign further = (is_last ? last[BURST_AT-1:WORD_AT] : {BURST_BITS{1'b1}}) - at[BURST_AT-1:WORD_AT];
    assign claimed = pending && allowed && !valid;
    assign done = no_runs && !pending && !valid;

    always @(posedge clk) begin
        valid <= claimed || valid && !ready;
        if (!valid) begin
            address <= base + ({{(32 + WORD_AT) {1'b0}}, at} << $clog2(BUS / 8));
            length <= {{(8 - BURST_BITS) {1'b0}}, further};
        end
        if (claimed) {pending, at} <= {!is_last, at[31:BURST_AT] + 1'b1, {BURST_BITS{1'b0}}};
        if (!pending) {pending, at, last} <= {has_run, run_at[31:WORD_AT], run_last[31:WORD_AT]};
        if (reset) {pending, valid} <= 0;
    end
endmodule
