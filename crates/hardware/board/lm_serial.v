// A serial line of eight bits, no parity and one stop bit.
module lm_serial #(
    parameter BIT_CYCLES = 27
) (
    input  wire       clk,
    input  wire       reset,
    input  wire       rx,
    output wire       tx,
    // For one cycle.
    output reg        arrived,
    output reg  [7:0] received,
    // Not while `busy`.
    input  wire       send,
    input  wire [7:0] sent,
    output wire       busy
);
    localparam BITS = $clog2(BIT_CYCLES);
    localparam [31:0] WHOLE = BIT_CYCLES - 1, HALF = BIT_CYCLES / 2 - 1;

    reg unsettled, heard;
    reg [3:0] to_hear, to_say;
    reg [BITS-1:0] hears_in, says_in;
    // Inverted, so that the line is idle from power-up.
    reg [8:0] frame = 0;
    assign {tx, busy} = {!frame[0], to_say != 0};

    always @(posedge clk) begin
        {heard, unsettled, arrived} <= {unsettled, rx, 1'b0};
        hears_in <= hears_in - 1'b1;
        if (to_hear == 0) {to_hear, hears_in} <= {heard ? 4'd0 : 4'd10, HALF[BITS-1:0]};
        else if (hears_in == 0) begin
            // A start bit that is gone by its middle was noise.
            {to_hear, hears_in} <= {to_hear == 10 && heard ? 4'd0 : to_hear - 4'd1, WHOLE[BITS-1:0]};
            if (to_hear == 1) arrived <= heard;
            else received <= {heard, received[7:1]};
        end

        says_in <= says_in - 1'b1;
        if (send) {frame, to_say, says_in} <= {~sent, 1'b1, 4'd10, WHOLE[BITS-1:0]};
        else if (busy && says_in == 0) {frame, to_say, says_in} <= {frame >> 1, to_say - 4'd1, WHOLE[BITS-1:0]};
        if (reset) {arrived, to_hear, to_say, frame} <= 0;
    end
endmodule
