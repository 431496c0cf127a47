// A reduction that takes a term every cycle, though its operator (`a` and `b` to `sum`) takes CYCLES. Any two of a term,
// a sum and the value that it keeps go into the operator, so each round after the last term halves what is left.
module lm_gather #(
    parameter WIDTH = 1,
    parameter CYCLES = 1
) (
    input  wire             clk,
    input  wire             en,
    input  wire             start,
    input  wire [WIDTH-1:0] identity,
    input  wire             takes,
    input  wire [WIDTH-1:0] term,
    output wire [WIDTH-1:0] a,
    output wire [WIDTH-1:0] b,
    input  wire [WIDTH-1:0] sum,
    output reg  [WIDTH-1:0] total
);
    reg keeps;
    reg [CYCLES-1:0] busy;
    wire returns = busy[CYCLES-1];
    wire [CYCLES:0] moved = {busy, takes && returns || keeps && (takes || returns)};
    wire unused = moved[CYCLES];
    assign a = returns ? sum : total;
    assign b = takes ? term : total;

    always @(posedge clk)
        if (en && start) {busy, keeps, total} <= {{CYCLES{1'b0}}, 1'b1, identity};
        else if (en) begin
            {busy, keeps} <= {moved[CYCLES-1:0], keeps ^ takes ^ returns};
            if (!keeps) total <= takes ? term : sum;
        end
endmodule
