// A queue of 2^BITS words in block RAM. The first is shown, from two cycles after it was pushed.
module lm_queue #(
    parameter WIDTH = 1,
    parameter BITS = 1
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             push,
    input  wire [WIDTH-1:0] word,
    output wire             full,
    input  wire             pop,
    output reg  [WIDTH-1:0] first,
    output reg              valid
);
    // No word is read as it is written.
    (* no_rw_check *) reg [WIDTH-1:0] words[0:(1<<BITS)-1];
    reg [BITS:0] head, tail;
    wire shows = head != tail && (!valid || pop);
    assign full = head == {~tail[BITS], tail[BITS-1:0]};

    always @(posedge clk) begin
        if (push) words[tail[BITS-1:0]] <= word;
        if (shows) first <= words[head[BITS-1:0]];
        if (push) tail <= tail + 1;
        if (shows) head <= head + 1;
        valid <= shows || valid && !pop;
        if (reset) {head, tail, valid} <= 0;
    end
endmodule
