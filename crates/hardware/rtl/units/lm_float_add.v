// a + b, or a - b with SUBTRACT, for floats with E bits of exponent and M of fraction. Latency 8.
module lm_float_add #(
    parameter E = 8,
    parameter M = 23,
    parameter FLUSH = 0,
    parameter SUBTRACT = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    input  wire [E+M:0] b,
    output wire [E+M:0] y
);
`ifdef LM_BEHAVIOURAL
    lm_float_behavioural #(.W(E + M + 1), .OPERATION("+"), .FLUSH(FLUSH), .LATENCY(8)) model (
        .clk(clk), .en(en), .a(a), .b({b[E+M] ^ (SUBTRACT != 0), b[E+M-1:0]}), .y(y)
    );
`else
    // {exponent, significand}. A subnormal has the exponent of the least normal number, and no leading bit.
    function [E+M:0] opened(input [E+M-1:0] x);
        if (FLUSH != 0) opened = {x[M+:E], 1'b1, x[M-1:0]};
        else opened = {x[M+1+:E-1], x[M] || ~|x[M+:E], |x[M+:E], x[M-1:0]};
    endfunction

    // 1: order the operands by magnitude.
    wire b_sign = b[E+M] ^ (SUBTRACT != 0);
    wire swap = a[E+M-1:0] < b[E+M-1:0];
    reg sign1, opposite1;
    reg [E-1:0] exponent1, lesser_exponent1;
    reg [M:0] greater1, lesser1;
    always @(posedge clk) if (en) begin
        sign1 <= swap ? b_sign : a[E+M];
        opposite1 <= a[E+M] ^ b_sign;
        {exponent1, greater1} <= swap ? opened(b[E+M-1:0]) : opened(a[E+M-1:0]);
        {lesser_exponent1, lesser1} <= swap ? opened(a[E+M-1:0]) : opened(b[E+M-1:0]);
    end

    // 2, 3: align the lesser, with guard, round and sticky bits. A flushed one is shifted out of sight.
    wire [E-1:0] distance = exponent1 - lesser_exponent1;
    wire [M+3:0] lesser3;
    lm_unit_align #(.W(M + 4), .A(E + 1)) align (
        .clk(clk), .en(en), .a({lesser1, 3'b000}), .amount({FLUSH != 0 && ~|lesser_exponent1, distance}), .y(lesser3)
    );

    wire infinite1 = &exponent1;
    wire nan1 = infinite1 && (|greater1[M-1:0] || (opposite1 && &lesser_exponent1));
    wire zeros_cancel1 = FLUSH != 0 && opposite1 && ~|exponent1;
    wire sign3, opposite3, infinite3, nan3;
    wire [E-1:0] exponent3;
    wire [M:0] greater3;
    lm_unit_delay #(.W(E + M + 5), .CYCLES(2)) beside_align (
        .clk(clk), .en(en),
        .a({sign1 && !zeros_cancel1, opposite1, infinite1, nan1, exponent1, greater1}),
        .y({sign3, opposite3, infinite3, nan3, exponent3, greater3})
    );

    // 4: add or subtract.
    reg sign4, opposite4, infinite4, nan4;
    reg [E-1:0] exponent4;
    reg [M+4:0] sum4;
    always @(posedge clk) if (en) begin
        {sign4, opposite4, infinite4, nan4, exponent4} <= {sign3, opposite3, infinite3, nan3, exponent3};
        sum4 <= {1'b0, greater3, 3'b000} + ({1'b0, lesser3} ^ {(M + 5){opposite3}}) + {{(M + 4){1'b0}}, opposite3};
    end

    // 5 to 7: normalise, but not below the least exponent.
    wire [M+4:0] sum7;
    wire [5:0] count7;
    lm_unit_normalise #(.W(M + 5)) normalise (
        .clk(clk), .en(en), .a(sum4), .limited(FLUSH == 0 && ~|exponent4[E-1:6]), .limit(exponent4[5:0]),
        .y(sum7), .count(count7)
    );

    wire sign6, infinite6, nan6;
    wire [E-1:0] exponent6;
    lm_unit_delay #(.W(E + 3), .CYCLES(2)) beside_normalise (
        .clk(clk), .en(en),
        .a({sign4 && !(opposite4 && ~|sum4), infinite4, nan4, exponent4}),
        .y({sign6, infinite6, nan6, exponent6})
    );

    reg sign7, infinite7, nan7;
    reg [E-1:0] exponent7;  // of the sum's top bit
    always @(posedge clk) if (en) {sign7, infinite7, nan7, exponent7} <= {sign6, infinite6, nan6, exponent6 + 1'b1};

    // 8: round.
    lm_float_pack #(.E(E), .M(M), .FLUSH(FLUSH)) pack (
        .clk(clk), .en(en), .sign(sign7), .zero(1'b0), .infinite(infinite7), .nan(nan7),
        .exponent({2'b00, exponent7} - {{(E - 4){1'b0}}, count7}), .significand({sum7[M+4:3], |sum7[2:0]}), .y(y)
    );
`endif
endmodule
