// Truncates to an integer of W bits. Where C leaves the result undefined, it is that of a saturating conversion to
// 128 bits, cut to W: 0 for a NaN. Latency 3.
module lm_float_to_int #(
    parameter E = 8,
    parameter M = 23,
    parameter W = 32
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    output reg  [W-1:0] y
);
    localparam [E-1:0] BIAS = {1'b0, {(E - 1){1'b1}}};

    wire [E:0] power = {1'b0, a[M+:E]} - {1'b0, BIAS};
    wire nan = &a[M+:E] && |a[M-1:0];

    reg sign1, in_reach1, saturates1, sign2, saturates2;
    reg [6:0] power1;
    reg [M-1:0] fraction1;
    reg [W-1:0] magnitude2;
    wire [W+M-1:0] shifted = {{(W - 1){1'b0}}, 1'b1, fraction1} << power1;
    wire unused = &shifted[M-1:0];

    always @(posedge clk) if (en) begin
        {sign1, power1, fraction1} <= {a[E+M], power[6:0], a[M-1:0]};
        in_reach1 <= ~|power[E:7];
        saturates1 <= !a[E+M] && !nan && !power[E] && (|power[E-1:7] || &power[6:0]);

        {sign2, saturates2} <= {sign1, saturates1};
        magnitude2 <= in_reach1 ? shifted[M+:W] : {W{1'b0}};

        y <= saturates2 ? {W{1'b1}} : (magnitude2 ^ {W{sign2}}) + {{(W - 1){1'b0}}, sign2};
    end
endmodule
