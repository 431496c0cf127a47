// The square root, by non-restoring digit recurrence. Latency 14 for f32 and 55 for f64 with FLUSH, and 3 more without.
module lm_float_sqrt #(
    parameter E = 8,
    parameter M = 23,
    parameter FLUSH = 0
) (
    input  wire         clk,
    input  wire         en,
    input  wire [E+M:0] a,
    output wire [E+M:0] y
);
    localparam N = M + 2;  // bits of the root, with the guard bit
    localparam STEPS = M < 24 ? 2 : 1;
    localparam CORE = (N + STEPS - 1) / STEPS;

`ifdef LM_BEHAVIOURAL
    lm_float_behavioural #(.W(E + M + 1), .OPERATION("r"), .FLUSH(FLUSH), .LATENCY(CORE + (FLUSH != 0 ? 1 : 4))) model (
        .clk(clk), .en(en), .a(a), .b(a), .y(y)
    );
`else
    localparam [E+1:0] BIAS = {3'b000, {(E - 1){1'b1}}};

    wire a_sign, a_zero, a_infinite, a_nan;
    wire [E+1:0] a_exponent;
    wire [M:0] a_significand;
    lm_float_unpack #(.E(E), .M(M), .FLUSH(FLUSH)) unpack_a (
        .clk(clk), .en(en), .a(a), .sign(a_sign), .zero(a_zero), .infinite(a_infinite), .nan(a_nan),
        .exponent(a_exponent), .significand(a_significand)
    );

    // The bias is odd, so an even exponent leaves a factor of 2 for the significand.
    wire [2*N-1:0] radicand = {a_exponent[0] ? {1'b0, a_significand} : {a_significand, 1'b0}, {N{1'b0}}};

    genvar i;
    generate
        for (i = 1; i <= N; i = i + 1) begin : step
            wire [i+1:0] rest;  // signed
            wire [i-1:0] root;
            wire [2*N-1:0] pending;
            wire [2*i+2*N+1:0] next;

            if (i == 1) begin : first
                assign next = {1'b0, radicand[2*N-1-:2] - 2'd1, 1'b1, radicand << 2};
            end else begin : later
                wire subtract = !step[i-1].rest[i];
                // Less 4 * root + 1, or plus 4 * root + 3.
                wire [i+1:0] term = {{1'b0, step[i-1].root} ^ {i{subtract}}, 2'b11};
                wire [i+1:0] sum = {step[i-1].rest[i-1:0], step[i-1].pending[2*N-1-:2]} + term;
                assign next = {sum, step[i-1].root, !sum[i+1], step[i-1].pending << 2};
            end

            if ((N - i) % STEPS == 0) begin : registered
                reg [2*i+2*N+1:0] held;
                always @(posedge clk) if (en) held <= next;
                assign {rest, root, pending} = held;
            end else begin : direct
                assign {rest, root, pending} = next;
            end
        end
    endgenerate
    wire unused = &{step[N].rest, step[N].pending};

    wire sign, zero, infinite, nan;
    wire [E+1:0] exponent;
    lm_unit_delay #(.W(E + 6), .CYCLES(CORE)) beside (
        .clk(clk), .en(en),
        .a({a_sign, a_zero, a_infinite, a_nan || (a_sign && !a_zero), (a_exponent + BIAS) >> 1}),
        .y({sign, zero, infinite, nan, exponent})
    );

    // A root is never subnormal, and never halfway between two floats.
    lm_float_pack #(.E(E), .M(M), .FLUSH(1)) pack (
        .clk(clk), .en(en), .sign(sign), .zero(zero), .infinite(infinite), .nan(nan),
        .exponent(exponent), .significand({step[N].root, 1'b1}), .y(y)
    );
`endif
endmodule
