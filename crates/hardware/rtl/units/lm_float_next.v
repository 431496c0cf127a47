// nextafter: the float beside a, on the side of b. Latency 2.
module lm_float_next #(
    parameter E = 8,
    parameter M = 23
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [E+M:0] b,
    output reg  [E+M:0] y
);
    wire unordered = (&a[M+:E] && |a[M-1:0]) || (&b[M+:E] && |b[M-1:0]);
    wire sign = |a[E+M-1:0] ? a[E+M] : b[E+M];

    reg [E+M:0] from;
    reg nan, grows, shrinks;
    always @(posedge clk) if (en) begin
        {from, nan} <= {sign, a[E+M-1:0], unordered};
        grows <= sign == b[E+M] && a[E+M-1:0] < b[E+M-1:0];
        shrinks <= sign != b[E+M] || b[E+M-1:0] < a[E+M-1:0];
        y <= nan ? {1'b0, {(E + 1){1'b1}}, {(M - 1){1'b0}}} : from + {{(E + M){shrinks}}, grows || shrinks};
    end
endmodule
