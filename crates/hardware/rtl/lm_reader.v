// The read channels of an array's AXI4 master. It fetches one cache's line at a time, once all stores have arrived.
// Lines are aligned, so with `base` on a 4 KiB boundary no burst crosses one.
module lm_reader #(
    parameter BUS = 512,
    parameter CACHES = 1
) (
    input  wire                 clk,
    input  wire                 reset,
    input  wire [         63:0] base,
    input  wire                 stored,
    input  wire [   CACHES-1:0] wants,
    input  wire [40*CACHES-1:0] bursts,
    output wire [   CACHES-1:0] fill,
    // The first bus word of the line that is on its way.
    output reg  [         31:0] fill_at,
    output reg                  arvalid,
    input  wire                 arready,
    output reg  [         63:0] araddr,
    output reg  [          7:0] arlen,
    input  wire                 rvalid,
    input  wire                 rlast
);
    localparam BYTE_BITS = $clog2(BUS / 8);

    reg [CACHES-1:0] served;
    wire [CACHES-1:0] first = wants & -wants;
    assign fill = rvalid ? served : 0;

    reg [39:0] burst;
    integer cache;
    always @(*) begin
        burst = 0;
        for (cache = 0; cache < CACHES; cache = cache + 1) if (first[cache]) burst = burst | bursts[40*cache+:40];
    end

    always @(posedge clk) begin
        if (arready) arvalid <= 0;
        if (rvalid && rlast) served <= 0;
        if (served == 0 && wants != 0 && stored) begin
            {served, arvalid, arlen, fill_at} <= {first, 1'b1, burst};
            araddr <= base + ({32'b0, burst[31:0]} << BYTE_BITS);
        end
        if (reset) {served, arvalid} <= 0;
    end
endmodule
