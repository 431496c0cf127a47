// The float nearest to an integer of W bits. Latency 5.
module lm_float_from_int #(
    parameter E = 8,
    parameter M = 23,
    parameter W = 32,
    parameter SIGNED = 1
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    output wire [E+M:0] y
);
    localparam integer TOP = (1 << (E - 1)) + W - 2;  // the biased exponent of the integer's top bit

    wire negative = SIGNED != 0 && a[W-1];
    reg [W-1:0] magnitude1;
    always @(posedge clk) if (en) magnitude1 <= negative ? -a : a;

    wire [W-1:0] normalised;
    wire [5:0] count;
    lm_unit_normalise #(.W(W)) normalise (
        .clk(clk), .en(en), .a(magnitude1), .limited(1'b0), .limit(6'd0), .y(normalised), .count(count)
    );

    wire sign;
    lm_unit_delay #(.W(1), .CYCLES(4)) beside (.clk(clk), .en(en), .a(negative), .y(sign));

    wire [W+M+1:0] padded = {normalised, {(M + 2){1'b0}}};
    lm_float_pack #(.E(E), .M(M), .FLUSH(1)) pack (
        .clk(clk), .en(en), .sign(sign), .zero(1'b0), .infinite(1'b0), .nan(1'b0),
        .exponent(TOP[E+1:0] - {{(E - 4){1'b0}}, count}), .significand({padded[W+:M+2], |padded[W-1:0]}), .y(y)
    );
endmodule
