// The AXI4-Lite registers of a Vitis kernel (ap_ctrl_hs):
//   0x00  bit 0 ap_start, 1 ap_done (cleared by reading), 2 ap_idle, 3 ap_ready
//   0x04  global interrupt enable     0x08  interrupt enable     0x0c  interrupt status (a 1 toggles it)
//   0x10  ARGUMENTS words, and after them REPORTS words that can only be read
module lm_control #(
    parameter ARGUMENTS = 1,
    parameter REPORTS = 1
) (
    input  wire                    clk,
    input  wire                    reset,
    input  wire                    awvalid,
    output wire                    awready,
    input  wire [            11:0] awaddr,
    input  wire                    wvalid,
    output wire                    wready,
    input  wire [            31:0] wdata,
    input  wire [             3:0] wstrb,
    output reg                     bvalid,
    input  wire                    bready,
    input  wire                    arvalid,
    output wire                    arready,
    input  wire [            11:0] araddr,
    output reg                     rvalid,
    input  wire                    rready,
    output reg  [            31:0] rdata,
    output wire                    irq,
    output reg  [32*ARGUMENTS-1:0] arguments,
    input  wire [  32*REPORTS-1:0] reports,
    // Both last one cycle.
    output reg                     starts,
    input  wire                    ends
);
    localparam WORDS = 4 + ARGUMENTS + REPORTS;

    reg ap_start, ap_done, running, interrupts;
    reg [1:0] enabled, raised;
    wire [32*WORDS-1:0] shown = {
        reports, arguments, 30'b0, raised, 30'b0, enabled, 31'b0, interrupts, 28'b0, ap_done, !running, ap_done, ap_start
    };
    wire writes = awvalid && wvalid && !bvalid;
    wire reads = arvalid && arready;
    wire [31:0] written = {22'b0, awaddr[11:2]};
    wire [31:0] read = {22'b0, araddr[11:2]};
    wire unused = &{1'b0, awaddr[1:0], araddr[1:0]};
    assign {awready, wready, arready} = {writes, writes, !rvalid};
    assign irq = interrupts && raised != 0;

    integer at;
    always @(posedge clk) begin
        bvalid <= writes || bvalid && !bready;
        rvalid <= reads || rvalid && !rready;
        if (reads) rdata <= read < WORDS ? shown[32*read+:32] : 0;
        if (reads && read == 0) ap_done <= 0;
        if (writes && wstrb[0])
            case (written)
                0: ap_start <= ap_start || wdata[0];
                1: interrupts <= wdata[0];
                2: enabled <= wdata[1:0];
                3: raised <= raised ^ wdata[1:0];
                default: ;
            endcase
        if (writes)
            for (at = 0; at < 4 * ARGUMENTS; at = at + 1)
                if (written == 4 + at / 4 && wstrb[at%4]) arguments[8*at+:8] <= wdata[8*(at%4)+:8];
        starts <= ap_start && !running;
        if (ap_start) running <= 1;
        if (ends) {ap_start, ap_done, running, raised} <= {3'b010, raised | enabled};
        if (reset) {bvalid, rvalid, ap_start, ap_done, running, starts, interrupts, enabled, raised} <= 0;
    end
endmodule
