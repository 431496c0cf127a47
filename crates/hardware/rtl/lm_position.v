// The coordinates of a stream's first lane, from 0 once it is `moving`. A row has at least LANES cells.
module lm_position #(
    parameter LANES = 1
) (
    input  wire        clk,
    input  wire        en,
    input  wire        moving,
    input  wire [31:0] columns,
    input  wire [31:0] rows,
    output reg  [31:0] x,
    output reg  [31:0] y,
    output reg  [31:0] z
);
    localparam BITS = $clog2(2 * LANES);
    localparam [BITS-1:0] STEP = LANES[BITS-1:0];

    // This word ends its row; that row is its plane's last. Both are known a step ahead.
    reg ends_row, ends_plane;
    reg [31:0] near_end, last_but_one;
    // A new row begins within a word, so few bits say where.
    wire [BITS-1:0] wrapped = moving ? x[BITS-1:0] + STEP - columns[BITS-1:0] : 0;
    wire is_one_word = columns[31:BITS] == 0 && wrapped + STEP >= columns[BITS-1:0];

    always @(posedge clk) begin
        {near_end, last_but_one} <= {columns - 32'd2 * LANES, rows - 32'd2};
        if (!moving || en && ends_row) {x, ends_row} <= {{(32 - BITS) {1'b0}}, wrapped, is_one_word};
        else if (en) {x, ends_row} <= {x + LANES, near_end[31] || x[30:0] >= near_end[30:0]};
        if (!moving || en && ends_row && ends_plane) {y, ends_plane} <= {32'd0, rows[31:1] == 0};
        else if (en && ends_row) {y, ends_plane} <= {y + 32'd1, y == last_but_one};
        if (!moving) z <= 0;
        else if (en && ends_row && ends_plane) z <= z + 1;
    end
endmodule
