// Makes a float of a significand in [1, 4), given as {two whole bits, fraction, guard, sticky}, and a biased, signed
// exponent. Latency 2 with FLUSH, else 4.
module lm_float_finish #(
    parameter E = 8,
    parameter M = 23,
    parameter X = E + 2,
    parameter FLUSH = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire         sign,
    input  wire         zero,
    input  wire         infinite,
    input  wire         nan,
    input  wire [X-1:0] exponent,
    input  wire [M+3:0] significand,
    output wire [E+M:0] y
);
    wire carry = significand[M+3];

    reg [3:0] flags1;
    reg [X-1:0] exponent1;
    reg [M+1:0] fraction1;
    always @(posedge clk) if (en) begin
        flags1 <= {sign, zero, infinite, nan};
        exponent1 <= exponent + {{(X - 1){1'b0}}, carry};
        fraction1 <= carry ? {significand[M+2:2], |significand[1:0]} : significand[M+1:0];
    end

    wire [3:0] flags;
    wire [X-1:0] scale;
    wire [M+2:0] placed;
    generate
        if (FLUSH != 0) begin : flushed
            assign {flags, scale, placed} = {flags1, exponent1, 1'b1, fraction1};
        end else begin : gradual
            reg [X-1:0] shortfall;  // 1 - exponent1
            always @(posedge clk) if (en) shortfall <= ~exponent + {{(X - 2){1'b0}}, !carry, carry};

            lm_unit_align #(.W(M + 3), .A(X - 1)) align (
                .clk(clk), .en(en), .a({1'b1, fraction1}),
                .amount(shortfall[X-2:0] & {(X - 1){!shortfall[X-1]}}), .y(placed)
            );
            lm_unit_delay #(.W(X + 4), .CYCLES(2)) beside (
                .clk(clk), .en(en), .a({flags1, exponent1}), .y({flags, scale})
            );
        end
    endgenerate

    lm_float_pack #(.E(E), .M(M), .X(X), .FLUSH(FLUSH)) pack (
        .clk(clk), .en(en), .sign(flags[3]), .zero(flags[2]), .infinite(flags[1]), .nan(flags[0]),
        .exponent(scale), .significand(placed), .y(y)
    );
endmodule
