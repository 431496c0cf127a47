// fma: a * b + c, rounded once. Latency 19 for f32 and 21 for f64.
module lm_float_fused #(
    parameter E = 8,
    parameter M = 23,
    parameter TILE = 17
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [E+M:0] b,
    input  wire [E+M:0] c,
    output wire [E+M:0] y
);
    // The sum: a carry, c before it is shifted, a gap of two bits, the product, and a sticky bit.
    localparam W = 3 * M + 7, STEPS = $clog2(W), CORE = M < 24 ? 3 : 4, X = E + 3;
    localparam [X-1:0] FAR = W[X-1:0] - 2, LEAD = M[X-1:0] + 4 - {4'b0000, {(E - 1){1'b1}}};

    wire [3*(E+M+1)-1:0] operands = {c, b, a};
    wire [2:0] sign, zero, infinite, nan;
    genvar i;
    generate
        for (i = 0; i < 3; i = i + 1) begin : operand
            wire [E+1:0] short_exponent;
            wire [X-1:0] exponent = {short_exponent[E+1], short_exponent};
            wire [M:0] significand;
            lm_float_unpack #(.E(E), .M(M), .FLUSH(0)) unpack (
                .clk(clk), .en(en), .a(operands[i*(E+M+1)+:E+M+1]), .sign(sign[i]), .zero(zero[i]),
                .infinite(infinite[i]), .nan(nan[i]), .exponent(short_exponent), .significand(significand)
            );
        end
    endgenerate

    wire [2*M+1:0] product;
    lm_unit_product #(.W(M + 1), .Y(2 * M + 2), .TILE(TILE)) multiply (
        .clk(clk), .en(en), .a(operand[0].significand), .b(operand[1].significand), .y(product)
    );

    // Meanwhile c is aligned. A product that is too small to reach it counts the same wherever it lies.
    wire opposite = ^sign, no_product = |zero[1:0], huge_product = |infinite[1:0];
    wire invalid = |nan || huge_product && (no_product || infinite[2] && opposite);
    reg [X-1:0] lead1, exponent1, exponent2;
    reg [M:0] addend1, addend2;
    reg [1:0] zero1;
    reg [STEPS-1:0] distance2;
    wire [X-1:0] distance = lead1 - exponent1;
    wire c_leads = zero1[0] || !zero1[1] && distance[X-1];
    always @(posedge clk) if (en) begin
        lead1 <= operand[0].exponent + operand[1].exponent + LEAD;
        {exponent1, addend1, zero1} <= {operand[2].exponent, operand[2].significand, zero[2], no_product};
        {exponent2, addend2} <= {c_leads ? exponent1 : lead1, addend1};
        distance2 <= c_leads ? {STEPS{1'b0}} : distance > FAR ? FAR[STEPS-1:0] : distance[STEPS-1:0];
    end
    wire [W+M-2:0] shifted = {addend2, {(W - 2){1'b0}}} >> distance2;
    wire [W-2:0] addend;
    lm_unit_delay #(.W(W - 1), .CYCLES(CORE - 2)) aligned (
        .clk(clk), .en(en), .a({shifted[W+M-2:M+1], |shifted[M:0]}), .y(addend)
    );

    // The sign is that of c, or of an infinite product, until the product proves the greater.
    wire first_sign, subtracts, is_infinite, is_nan;
    lm_unit_delay #(.W(4), .CYCLES(CORE)) beside_product (
        .clk(clk), .en(en), .a({huge_product ? ^sign[1:0] : sign[2], opposite, |infinite, invalid}),
        .y({first_sign, subtracts, is_infinite, is_nan})
    );
    wire [W-1:0] placed = {{(M + 4){1'b0}}, product, 1'b0};
    reg [W-1:0] sum, size;
    reg [3:0] flags;
    always @(posedge clk) if (en) begin
        sum <= {1'b0, addend} + (placed ^ {W{subtracts}}) + {{(W - 1){1'b0}}, subtracts};
        flags <= {first_sign, subtracts, is_infinite, is_nan};
        size <= flags[2] && sum[W-1] ? -sum : sum;
    end
    wire last_sign = flags[3] && !flags[2] || (flags[1] ? flags[3] : flags[2] && |sum && flags[3] != sum[W-1]);

    generate
        for (i = 0; i <= STEPS; i = i + 1) begin : step
            wire [W-1:0] bits;
            wire [STEPS-1:0] count;
            if (i == 0) begin : first
                assign {bits, count} = {size, {STEPS{1'b0}}};
            end else begin : later
                localparam BY = 1 << (STEPS - i);
                wire moves = ~|step[i-1].bits[W-1-:BY];
                reg [W+STEPS-1:0] held;
                always @(posedge clk) if (en) begin
                    held <= {step[i-1].bits, step[i-1].count};
                    if (moves) held <= {step[i-1].bits << BY, step[i-1].count | BY[STEPS-1:0]};
                end
                assign {bits, count} = held;
            end
        end
    endgenerate

    wire [2:0] ending;
    wire [X-1:0] exponent;
    wire [W-1:0] normal = step[STEPS].bits;
    lm_unit_delay #(.W(3), .CYCLES(STEPS + 1)) beside_sum (.clk(clk), .en(en), .a({last_sign, flags[1:0]}), .y(ending));
    lm_unit_delay #(.W(X), .CYCLES(CORE + STEPS)) beside_all (.clk(clk), .en(en), .a(exponent2 + 1'b1), .y(exponent));
    lm_float_finish #(.E(E), .M(M), .X(X), .FLUSH(0)) finish (
        .clk(clk), .en(en), .sign(ending[2]), .zero(!normal[W-1]), .infinite(ending[1]), .nan(ending[0]),
        .exponent(exponent - {{(X - STEPS){1'b0}}, step[STEPS].count}),
        .significand({1'b0, normal[W-1-:M+2], |normal[W-M-3:0]}), .y(y)
    );
endmodule
