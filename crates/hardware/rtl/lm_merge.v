// The write channels of an AXI4 master that several WRITERS (see lm_writer) share, a burst at a time.
module lm_merge #(
    parameter BUS = 512,
    parameter WRITERS = 2
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire [      WRITERS-1:0] each_awvalid,
    output wire [      WRITERS-1:0] each_awready,
    input  wire [   64*WRITERS-1:0] each_awaddr,
    input  wire [    8*WRITERS-1:0] each_awlen,
    input  wire [      WRITERS-1:0] each_wvalid,
    output wire [      WRITERS-1:0] each_wready,
    input  wire [  BUS*WRITERS-1:0] each_wdata,
    input  wire [BUS/8*WRITERS-1:0] each_wstrb,
    input  wire [      WRITERS-1:0] each_wlast,
    output wire [      WRITERS-1:0] each_bvalid,
    output reg                      awvalid,
    input  wire                     awready,
    output reg  [             63:0] awaddr,
    output reg  [              7:0] awlen,
    output wire                     wvalid,
    input  wire                     wready,
    output wire [          BUS-1:0] wdata,
    output wire [        BUS/8-1:0] wstrb,
    output wire                     wlast,
    input  wire                     bvalid
);
    localparam BITS = $clog2(WRITERS);
    localparam [WRITERS-1:0] FIRST = 1;

    wire many_sending, none_sending, many_answering, none_answering, unused = none_answering;
    wire [BITS-1:0] sending, answered;
    wire takes = each_awvalid != 0 && !awvalid && !many_sending && !many_answering;

    // A writer sends all that it has before the next, since its bursts lie in a row, and so in different channels.
    reg [BITS-1:0] chosen, last;
    integer writer;
    always @(*) begin
        chosen = 0;
        for (writer = WRITERS - 1; writer >= 0; writer = writer - 1) if (each_awvalid[writer]) chosen = writer[BITS-1:0];
        for (writer = WRITERS - 1; writer > 0; writer = writer - 1)
            if (each_awvalid[writer] && writer[BITS-1:0] >= last) chosen = writer[BITS-1:0];
    end

    lm_fifo #(.WIDTH(BITS), .BITS(1)) senders (
        .clk(clk), .reset(reset), .push(takes), .word(chosen), .full(many_sending),
        .pop(wvalid && wready && wlast), .first(sending), .empty(none_sending)
    );
    lm_fifo #(.WIDTH(BITS), .BITS(5)) waiters (
        .clk(clk), .reset(reset), .push(takes), .word(chosen), .full(many_answering),
        .pop(bvalid), .first(answered), .empty(none_answering)
    );

    assign each_awready = takes ? FIRST << chosen : 0;
    assign each_wready = wready && !none_sending ? FIRST << sending : 0;
    assign each_bvalid = bvalid ? FIRST << answered : 0;
    assign wvalid = !none_sending && each_wvalid[sending];
    assign {wdata, wstrb, wlast} = {each_wdata[BUS*sending+:BUS], each_wstrb[BUS/8*sending+:BUS/8], each_wlast[sending]};

    always @(posedge clk) begin
        awvalid <= takes || awvalid && !awready;
        if (takes) {last, awaddr, awlen} <= {chosen, each_awaddr[64*chosen+:64], each_awlen[8*chosen+:8]};
        if (reset) {awvalid, last} <= 0;
    end
endmodule
