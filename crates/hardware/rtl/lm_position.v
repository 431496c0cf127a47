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
    // What is left of the row and of the plane, less one step: the sign says that this word ends it.
    reg [31:0] row_left, plane_left;
    always @(posedge clk)
        if (!moving) begin
            {x, y, z} <= 0;
            {row_left, plane_left} <= {columns - LANES - 32'd1, rows - 32'd2};
        end else if (en) begin
            x <= row_left[31] ? ~row_left : x + LANES;
            row_left <= row_left - LANES + (row_left[31] ? columns : 0);
            if (row_left[31]) {y, z, plane_left} <= plane_left[31] ? {32'd0, z + 32'd1, rows - 32'd2} : {y + 32'd1, z, plane_left - 32'd1};
        end
endmodule
