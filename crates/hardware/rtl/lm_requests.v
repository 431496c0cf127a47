// The read channels of an AXI4 master that several LOADS share: those of one array (see lm_fetch), or other masters.
// Each burst is its length above the number of its first word, which has PLACE bits and counts from `base`.
module lm_requests #(
    parameter BUS = 512,
    parameter LOADS = 1,
    parameter PLACE = 32
) (
    input  wire                       clk,
    input  wire                       reset,
    input  wire [               63:0] base,
    input  wire [          LOADS-1:0] wants,
    input  wire [(8+PLACE)*LOADS-1:0] bursts,
    output wire [          LOADS-1:0] asked,
    output wire [          LOADS-1:0] fill,
    output reg                        arvalid,
    input  wire                       arready,
    output reg  [               63:0] araddr,
    output reg  [                7:0] arlen,
    input  wire                       rvalid,
    input  wire                       rlast
);
    wire full, empty, unused = empty;
    wire [LOADS-1:0] served;
    reg [LOADS-1:0] last;
    // Loads take turns, so that none falls behind the others.
    wire [LOADS-1:0] later = wants & ~(last | last - 1), waiting = later != 0 ? later : wants, first = waiting & -waiting;
    wire asks = wants != 0 && !full && (!arvalid || arready);
    assign asked = asks ? first : 0;
    assign fill = rvalid ? served : 0;

    // All bursts have one ID, so their words come in order.
    lm_fifo #(.WIDTH(LOADS), .BITS(6)) order (
        .clk(clk), .reset(reset), .push(asks), .word(first), .full(full), .pop(rvalid && rlast), .first(served), .empty(empty)
    );

    reg [7+PLACE:0] burst;
    reg [63:0] word;
    integer load;
    always @(*) begin
        burst = 0;
        for (load = 0; load < LOADS; load = load + 1) if (first[load]) burst = burst | bursts[(8+PLACE)*load+:8+PLACE];
        word = 0;
        word[PLACE-1:0] = burst[PLACE-1:0];
    end

    always @(posedge clk) begin
        arvalid <= asks || arvalid && !arready;
        if (asks) {last, arlen, araddr} <= {first, burst[PLACE+:8], base + (word << $clog2(BUS / 8))};
        if (reset) {arvalid, last} <= 0;
    end
endmodule
