// A queue of 2^BITS words, whose first is always shown.
module lm_fifo #(
    parameter WIDTH = 1,
    parameter BITS = 1
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             push,
    input  wire [WIDTH-1:0] word,
    output wire             full,
    input  wire             pop,
    output wire [WIDTH-1:0] first,
    output wire             empty
);
    reg [WIDTH-1:0] words[0:(1<<BITS)-1];
    reg [BITS:0] head, tail;
    assign first = words[head[BITS-1:0]];
    assign empty = head == tail;
    assign full  = head == {~tail[BITS], tail[BITS-1:0]};

    always @(posedge clk) begin
        if (push) words[tail[BITS-1:0]] <= word;
        head <= reset ? 0 : head + {{BITS{1'b0}}, pop};
        tail <= reset ? 0 : tail + {{BITS{1'b0}}, push};
    end
endmodule
