// Block RAM behind several AXI4 masters, which take turns a burst at a time, for reads and for writes apart.
// They must always be ready for data and for responses, and move whole bus words.
module lm_bank #(
    parameter BUS = 128,
    parameter WORDS = 512,
    parameter MASTERS = 2
) (
    input  wire                     clk,
    input  wire                     reset,
    input  wire [      MASTERS-1:0] arvalid,
    output wire [      MASTERS-1:0] arready,
    input  wire [   64*MASTERS-1:0] araddr,
    input  wire [    8*MASTERS-1:0] arlen,
    output reg  [      MASTERS-1:0] rvalid,
    output reg                      rlast,
    output reg  [          BUS-1:0] rdata,
    input  wire [      MASTERS-1:0] awvalid,
    output wire [      MASTERS-1:0] awready,
    input  wire [   64*MASTERS-1:0] awaddr,
    input  wire [      MASTERS-1:0] wvalid,
    output reg  [      MASTERS-1:0] wready,
    input  wire [  BUS*MASTERS-1:0] wdata,
    input  wire [BUS/8*MASTERS-1:0] wstrb,
    input  wire [      MASTERS-1:0] wlast,
    output reg  [      MASTERS-1:0] bvalid
);
    localparam BYTES = BUS / 8, WORD_AT = $clog2(BYTES), BITS = $clog2(WORDS);

    // No master needs a word in the cycle in which it is written.
    (* no_rw_check *) reg [BUS-1:0] words[0:WORDS-1];
    // Whose turn it is, as one bit.
    reg [MASTERS-1:0] reader, writer, fetched;
    reg reading, writing, fetched_last;
    reg [BITS-1:0] read_at, write_at, store_at, read_from, write_from;
    reg [7:0] left, length;
    reg [BUS-1:0] word, given, stored;
    reg [BYTES-1:0] strobes, stores;

    wire [MASTERS-1:0] next_reader = {reader[MASTERS-2:0], reader[MASTERS-1]};
    wire [MASTERS-1:0] next_writer = {writer[MASTERS-2:0], writer[MASTERS-1]};
    wire [MASTERS-1:0] beat = wvalid & wready;
    wire unused = &{1'b0, araddr, awaddr};
    assign arready = reading ? 0 : reader;
    // A burst whose data is not there yet would keep the others waiting.
    assign awready = writing ? 0 : writer & wvalid;

    integer own;
    always @(*) begin
        {read_from, length, write_from, given, strobes} = 0;
        for (own = 0; own < MASTERS; own = own + 1) begin
            if (reader[own]) {read_from, length} = {read_from, length} | {araddr[64*own+WORD_AT+:BITS], arlen[8*own+:8]};
            if (writer[own]) write_from = write_from | awaddr[64*own+WORD_AT+:BITS];
            if (wready[own]) {given, strobes} = {given, strobes} | {wdata[BUS*own+:BUS], wstrb[BYTES*own+:BYTES]};
        end
    end

    always @(posedge clk) begin
        if (reading) {reading, read_at, left} <= {left != 0, read_at + 1'b1, left - 8'd1};
        else {reading, read_at, left} <= {|(arvalid & reader), read_from, length};
        if (reading ? left == 0 : (arvalid & reader) == 0) reader <= next_reader;
        word <= words[read_at];
        {fetched, fetched_last} <= {reading ? reader : {MASTERS{1'b0}}, left == 0};
        {rvalid, rlast, rdata} <= {fetched, fetched_last, word};

        if (!writing) write_at <= write_from;
        else if (beat != 0) write_at <= write_at + 1'b1;
        if ((awvalid & awready) != 0) {writing, wready} <= {1'b1, writer};
        else if (!writing || (beat & wlast) != 0) {writing, wready, writer} <= {1'b0, {MASTERS{1'b0}}, next_writer};
        {store_at, stored, stores, bvalid} <= {write_at, given, beat != 0 ? strobes : {BYTES{1'b0}}, beat & wlast};
        if (reset) begin
            {reading, fetched, rvalid, writing, wready, stores, bvalid} <= 0;
            reader <= 1;
            writer <= 1;
        end
    end

    genvar lane;
    generate
        for (lane = 0; lane < BYTES; lane = lane + 1) begin : lanes
            always @(posedge clk) if (stores[lane]) words[store_at][8*lane+:8] <= stored[8*lane+:8];
        end
    endgenerate
endmodule
