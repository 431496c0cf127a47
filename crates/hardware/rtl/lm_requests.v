// The read channels of an AXI4 master that the LOADS (see lm_fetch) of one array share.
module lm_requests #(
    parameter BUS = 512,
    parameter LOADS = 1
) (
    input  wire                clk,
    input  wire                reset,
    input  wire [        63:0] base,
    input  wire [   LOADS-1:0] wants,
    input  wire [40*LOADS-1:0] bursts,
    output wire [   LOADS-1:0] asked,
    output wire [   LOADS-1:0] fill,
    output reg                 arvalid,
    input  wire                arready,
    output reg  [        63:0] araddr,
    output reg  [         7:0] arlen,
    input  wire                rvalid,
    input  wire                rlast
);
    wire full, empty, unused = empty;
    wire [LOADS-1:0] served;
    reg [LOADS-1:0] last;
    // Loads take turns, so that none falls behind the others.
    wire [LOADS-1:0] later = wants & ~(last | last - 1), waiting = later != 0 ? later : wants, first = waiting & -waiting;
    wire asks = wants != 0 && !full && (!arvalid || arready);
    assign asked = asks ? first : 0;
    assign fill = rvalid ? served : 0;

    lm_fifo #(.WIDTH(LOADS), .BITS(6)) order (
        .clk(clk), .reset(reset), .push(asks), .word(first), .full(full), .pop(rvalid && rlast), .first(served), .empty(empty)
    );

    reg [39:0] burst;
    integer load;
    always @(*) begin
        burst = 0;
        for (load = 0; load < LOADS; load = load + 1) if (first[load]) burst = burst | bursts[40*load+:40];
    end

    always @(posedge clk) begin
        arvalid <= asks || arvalid && !arready;
        if (asks) {last, arlen, araddr} <= {first, burst[39:32], base + ({32'b0, burst[31:0]} << $clog2(BUS / 8))};
        if (reset) {arvalid, last} <= 0;
    end
endmodule
