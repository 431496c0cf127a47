// A row of up to 2^BITS words, which it `takes` as they pass by. In later rows, `y` shows that row's word two enabled
// cycles after the word below it.
module lm_row #(
    parameter WIDTH = 1,
    parameter BITS = 2
) (
    input  wire             clk,
    input  wire             en,
    input  wire             begins,
    input  wire             takes,
    input  wire [WIDTH-1:0] a,
    output reg  [WIDTH-1:0] y
);
    // What is read as it is written goes unused.
    (* no_rw_check *) reg [WIDTH-1:0] words[0:(1<<BITS)-1];
    reg [WIDTH-1:0] word;
    reg [BITS-1:0] next;
    wire [BITS-1:0] at = begins ? 0 : next;
    always @(posedge clk)
        if (en) begin
            if (takes) words[at] <= a;
            {y, word, next} <= {word, words[at], at + 1'b1};
        end
endmodule
