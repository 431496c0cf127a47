// A reduction that takes a term every cycle, though its operator (`a` and `b` to `sum`) takes CYCLES: it keeps that
// many partial results going round. From `folds` on it combines them, which takes CYCLES * (CYCLES + 1) + 1 cycles.
module lm_gather #(
    parameter WIDTH = 1,
    parameter CYCLES = 1
) (
    input  wire             clk,
    input  wire             en,
    input  wire [WIDTH-1:0] identity,
    input  wire [WIDTH-1:0] term,
    // The first term has come round.
    input  wire             circles,
    input  wire             folds,
    output wire [WIDTH-1:0] a,
    output wire [WIDTH-1:0] b,
    input  wire [WIDTH-1:0] sum,
    output reg  [WIDTH-1:0] total
);
    localparam [7:0] LAST = CYCLES - 1, ROUNDS = CYCLES + 1;

    // Round 0 takes the partial results out. Each later one adds one of them to every place of the circle.
    reg [7:0] round, place;
    reg [WIDTH*(CYCLES+1)-1:0] parts;
    wire takes_out = folds && round == 0;
    wire unused = &{1'b0, parts[WIDTH*CYCLES+:WIDTH]};
    assign a = !folds ? term : takes_out ? identity : parts[WIDTH*(CYCLES-1)+:WIDTH];
    assign b = circles && !takes_out ? sum : identity;

    always @(posedge clk)
        if (!folds) {round, place} <= 0;
        else if (en && round <= ROUNDS) begin
            {round, place} <= place == LAST ? {round + 8'd1, 8'd0} : {round, place + 8'd1};
            if (takes_out || place == LAST) parts <= {parts[WIDTH*CYCLES-1:0], sum};
            if (round == ROUNDS && place == 0) total <= sum;
        end
endmodule
