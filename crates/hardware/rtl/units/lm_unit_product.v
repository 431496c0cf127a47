// The low Y bits of the unsigned product, from tiles that each fit a DSP block with a register on either side: 24 by
// 17 bits, or 27 by 27 if TILE is 27. W is 18 to 24, for latency 3, or above 27, for latency 4.
module lm_unit_product #(
    parameter W = 24,
    parameter Y = 48,
    parameter TILE = 17
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire [W-1:0] b,
    output wire [Y-1:0] y
);
    localparam TALL = TILE > 24 ? TILE : 24;
    localparam ROWS = (W + TALL - 1) / TALL;
    localparam COLUMNS = (W + TILE - 1) / TILE;

    reg [W-1:0] a1, b1;
    always @(posedge clk) if (en) begin
        a1 <= a;
        b1 <= b;
    end

    genvar i, j;
    generate
        for (i = 0; i < ROWS; i = i + 1) begin : row
            localparam HIGH = W - TALL * i < TALL ? W - TALL * i : TALL;

            // Each tile is added to the bits of the sum that it overlaps, as a DSP block's own adder does it.
            for (j = 0; j < COLUMNS; j = j + 1) begin : column
                localparam WIDE = W - TILE * j < TILE ? W - TILE * j : TILE;

                reg [HIGH+WIDE-1:0] tile;
                always @(posedge clk) if (en) tile <= a1[TALL*i+:HIGH] * b1[TILE*j+:WIDE];

                wire [HIGH+TILE*j+WIDE-1:0] sum;
                if (j == 0) begin : first
                    assign sum = tile;
                end else begin : later
                    wire [HIGH+WIDE-1:0] upper = tile + {{WIDE{1'b0}}, column[j-1].sum[TILE*j+:HIGH]};
                    assign sum = {upper, column[j-1].sum[TILE*j-1:0]};
                end
            end

            reg [HIGH+W-1:0] part;
            always @(posedge clk) if (en) part <= column[COLUMNS-1].sum;

            wire [TALL*i+HIGH+W-1:0] total;
            if (i == 0) begin : first
                assign total = part;
            end else begin : later
                wire [HIGH+W-1:0] upper = part + {{HIGH{1'b0}}, row[i-1].total[TALL*i+:W]};
                assign total = {upper, row[i-1].total[TALL*i-1:0]};
            end
        end

        if (ROWS == 1) begin : narrow
            assign y = row[0].total[Y-1:0];
        end else begin : wide
            reg [Y-1:0] product;
            always @(posedge clk) if (en) product <= row[ROWS-1].total[Y-1:0];
            assign y = product;
        end

        if (Y < 2 * W) begin : cut
            wire unused = &row[ROWS-1].total[2*W-1:Y];
        end
    endgenerate
endmodule
