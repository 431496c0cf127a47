// `passed` rises so many enabled `cycles` after the one that follows `start`, and stays.
module lm_timer (
    input  wire        clk,
    input  wire        en,
    input  wire        start,
    input  wire [31:0] cycles,
    output reg         passed
);
    reg [31:0] left;
    always @(posedge clk)
        if (en && start) {left, passed} <= {cycles, cycles == 0};
        else if (en && !passed) {left, passed} <= {left - 32'd1, left == 1};
endmodule
