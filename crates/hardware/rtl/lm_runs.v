// The runs of consecutive elements that make up a block of an array. `block` stays during a pass, and is
//   {plane pitch, planes, row pitch, rows, a run's elements, the element past the array's last, the first element}.
// Without ROWS there is one run, which must not pass the array's end.
module lm_runs #(
    parameter ROWS = 0
) (
    input  wire         clk,
    input  wire         reset,
    input  wire         start,
    input  wire [223:0] block,
    output reg          valid,
    output wire [ 31:0] at,
    output wire [ 31:0] count,
    input  wire         taken,
    // None is left, shown or to come.
    output wire         done
);
    wire [31:0] plane_pitch, planes, row_pitch, rows, length, limit, first;
    assign {plane_pitch, planes, row_pitch, rows, length, limit, first} = block;

    generate
        if (ROWS == 0) begin : single
            wire unused = &{1'b0, plane_pitch, planes, row_pitch, rows, limit};
            assign {at, count, done} = {first, length, !valid};
            always @(posedge clk) valid <= !reset && (start ? length != 0 : valid && !taken);
        end else begin : many
            reg more;
            reg [31:0] shown_at, shown_count, row, next_plane, rows_left, planes_left;
            wire [32:0] room = {1'b0, limit} - {1'b0, row};
            wire is_inside = !room[32] && room != 0;
            assign {at, count, done} = {shown_at, shown_count, !valid && !more};
            always @(posedge clk) begin
                if (taken) valid <= 0;
                if (more && (!valid || taken)) begin
                    {valid, shown_at, shown_count} <= {is_inside, row, room[31:0] < length ? room[31:0] : length};
                    more <= is_inside && (rows_left != 1 || planes_left != 1);
                    {row, rows_left} <= rows_left == 1 ? {next_plane, rows} : {row + row_pitch, rows_left - 32'd1};
                    if (rows_left == 1) {next_plane, planes_left} <= {next_plane + plane_pitch, planes_left - 32'd1};
                end
                if (start) begin
                    more <= length != 0 && rows != 0 && planes != 0;
                    {row, next_plane, rows_left, planes_left} <= {first, first + plane_pitch, rows, planes};
                end
                if (reset) {valid, more} <= 0;
            end
        end
    endgenerate
endmodule
