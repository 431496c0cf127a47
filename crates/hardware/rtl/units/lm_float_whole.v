// Rounds to a whole number. MODE 0 is trunc, 1 floor, 2 ceil, 3 round and 4 rint. Latency 3.
module lm_float_whole #(
    parameter E = 8,
    parameter M = 23,
    parameter MODE = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    output reg  [E+M:0] y
);
    localparam [E-1:0] BIAS = {1'b0, {(E - 1){1'b1}}};

    // 1: find the bits below the point.
    wire [E-1:0] power = a[M+:E] - BIAS;
    reg [E+M:0] a1;
    reg [M-1:0] below1;
    reg under_one1, from_half1;
    always @(posedge clk) if (en) begin
        a1 <= a;
        below1 <= {M{1'b1}} >> power;
        under_one1 <= a[M+:E] < BIAS;
        from_half1 <= a[M+:E] == BIAS - 1'b1;
    end

    // 2: decide. From 1 to 2 the units bit is implicit, and the exponent's last bit, also 1, stands in for it.
    wire [M-1:0] fraction = a1[M-1:0];
    wire half = under_one1 ? from_half1 : |(fraction & below1 & ~(below1 >> 1));
    wire more = under_one1 ? |fraction || (!from_half1 && |a1[M+:E]) : |(fraction & (below1 >> 1));
    wire odd = !under_one1 && |(a1[M:1] & below1 & ~{1'b0, below1[M-1:1]});
    wire away = MODE == 1 ? a1[E+M] && (half || more)
        : MODE == 2 ? !a1[E+M] && (half || more)
        : MODE == 3 ? half
        : MODE == 4 && half && (more || odd);
    reg [E+M:0] a2;
    reg [M-1:0] below2;
    reg under_one2, away2;
    always @(posedge clk) if (en) {a2, below2, under_one2, away2} <= {a1, below1, under_one1, away};

    // 3: carry through the bits below the point, and clear them.
    wire [E+M-1:0] mask = {{E{1'b0}}, below2};
    wire [E+M-1:0] whole = ((a2[E+M-1:0] | mask) + {{(E + M - 1){1'b0}}, away2}) & ~mask;
    always @(posedge clk) if (en) y <= {a2[E+M], under_one2 ? {BIAS & {E{away2}}, {M{1'b0}}} : whole};
endmodule
