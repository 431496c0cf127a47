// A float's class, biased exponent (signed) and significand, whose top bit is set.
// With FLUSH a subnormal counts as zero, and the latency is 0. Without, it is normalised, and the latency is 3.
module lm_float_unpack #(
    parameter E = 8,
    parameter M = 23,
    parameter FLUSH = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    output wire         sign,
    output wire         zero,
    output wire         infinite,
    output wire         nan,
    output wire [E+1:0] exponent,
    output wire [M:0]   significand
);
    wire [E-1:0] field = a[M+:E];
    wire [M-1:0] fraction = a[M-1:0];
    wire normal = |field;
    wire [2:0] flags = {a[E+M], &field && ~|fraction, &field && |fraction};

    generate
        if (FLUSH != 0) begin : flushed
            assign {sign, infinite, nan} = flags;
            assign zero = !normal;
            assign exponent = {2'b00, field};
            assign significand = {1'b1, fraction};
            wire unused = clk & en;
        end else begin : gradual
            wire [5:0] count;
            wire [E-1:0] scale;
            lm_unit_normalise #(.W(M + 1)) normalise (
                .clk(clk), .en(en), .a({normal, fraction}), .limited(1'b0), .limit(6'd0),
                .y(significand), .count(count)
            );
            lm_unit_delay #(.W(E + 4), .CYCLES(3)) beside (
                .clk(clk), .en(en),
                .a({flags, !normal && ~|fraction, field[E-1:1], field[0] || !normal}),
                .y({sign, infinite, nan, zero, scale})
            );
            assign exponent = {2'b00, scale} - {{(E - 4){1'b0}}, count};
        end
    endgenerate
endmodule
