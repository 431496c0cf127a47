// Single 32-bit transfers on PORTS AXI ports, as a serial line commands. Bits 31 to 24 of an address name the port.
//
// A command is five bytes: four with seven bits of a value each, the lowest first, and then 1cccvvvv with the last four.
// Only that byte has its top bit set, so a broken command harms no later one. The codes ccc:
//   0  set the address      1  write the value, and step on      2  send back so many words, low byte first
//   3  stop sending, and reset the circuit
module lm_bridge #(
    parameter PORTS = 1,
    parameter BIT_CYCLES = 27
) (
    input  wire                clk,
    input  wire                reset,
    input  wire                rx,
    output wire                tx,
    output reg                 resets,
    output reg  [        23:0] address,
    output reg  [        31:0] wdata,
    output reg  [   PORTS-1:0] awvalid,
    input  wire [   PORTS-1:0] awready,
    output reg  [   PORTS-1:0] wvalid,
    input  wire [   PORTS-1:0] wready,
    input  wire [   PORTS-1:0] bvalid,
    output reg  [   PORTS-1:0] arvalid,
    input  wire [   PORTS-1:0] arready,
    input  wire [   PORTS-1:0] rvalid,
    input  wire [32*PORTS-1:0] rdata
);
    localparam [PORTS-1:0] FIRST = 1;

    wire arrived, busy;
    wire [7:0] received;
    reg [27:0] gathered;
    reg [PORTS-1:0] port;
    reg [21:0] to_read;
    reg [31:0] answer, answered;
    reg [3:0] to_send, to_reset;
    reg asked, steps;
    wire send = to_send[0] && !busy;
    wire [31:0] value = {received[3:0], gathered};

    lm_serial #(.BIT_CYCLES(BIT_CYCLES)) line (
        .clk(clk), .reset(reset), .rx(rx), .tx(tx), .arrived(arrived), .received(received),
        .send(send), .sent(answer[7:0]), .busy(busy)
    );

    integer at;
    always @(*) begin
        answered = 0;
        for (at = 0; at < PORTS; at = at + 1) if (port[at]) answered = answered | rdata[32*at+:32];
    end

    always @(posedge clk) begin
        {awvalid, wvalid, arvalid} <= {awvalid & ~awready, wvalid & ~wready, arvalid & ~arready};
        {resets, to_reset, steps} <= {to_reset[0], to_reset >> 1, |{bvalid, rvalid}};
        if (steps) address <= address + 24'd4;
        if (to_read != 0 && !asked && !to_send[0]) {arvalid, asked, to_read} <= {port, 1'b1, to_read - 22'd1};
        if (send) {answer, to_send} <= {answer >> 8, to_send >> 1};
        if (rvalid != 0) {answer, to_send, asked} <= {answered, 4'b1111, 1'b0};
        if (arrived && !received[7]) gathered <= {received[6:0], gathered[27:7]};
        if (arrived && received[7])
            case (received[6:4])
                0: {port, address} <= {FIRST << value[31:24], value[23:0]};
                1: {awvalid, wvalid, wdata} <= {port, port, value};
                2: to_read <= value[21:0];
                3: to_reset <= 4'b1111;
                default: ;
            endcase
        if (resets) {awvalid, wvalid, arvalid, asked, to_read, to_send} <= 0;
        if (reset) {resets, to_reset} <= 5'b11111;
    end
endmodule
