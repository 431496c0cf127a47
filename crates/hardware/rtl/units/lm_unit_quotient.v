// Non-restoring division of {high, low} by `divisor`, for high < divisor. A stage finds STEPS of the quotient's N bits,
// and one more restores the remainder. Latency N / STEPS + 1; STEPS divides N.
module lm_unit_quotient #(
    parameter W = 32,
    parameter N = 32,
    parameter STEPS = 2
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] high,
    input  wire [N-1:0] low,
    input  wire [W-1:0] divisor,
    output reg  [N-1:0] quotient,
    output reg  [W-1:0] remainder
);
    genvar i;
    generate
        for (i = 0; i <= N; i = i + 1) begin : step
            wire [W:0] rest;    // signed
            wire [N-1:0] bits;  // the dividend's leave at the top as the quotient's enter at the bottom
            wire [W-1:0] by;

            if (i == 0) begin : first
                assign {rest, bits, by} = {1'b0, high, low, divisor};
            end else begin : later
                wire subtract = !step[i-1].rest[W];
                wire [W:0] doubled = {step[i-1].rest[W-1:0], step[i-1].bits[N-1]};
                wire [W:0] sum = doubled + ({1'b0, step[i-1].by} ^ {(W + 1){subtract}}) + {{W{1'b0}}, subtract};
                wire [2*W+N:0] next = {sum, step[i-1].bits[N-2:0], !sum[W], step[i-1].by};

                if (i % STEPS == 0) begin : registered
                    reg [2*W+N:0] held;
                    always @(posedge clk) if (en) held <= next;
                    assign {rest, bits, by} = held;
                end else begin : direct
                    assign {rest, bits, by} = next;
                end
            end
        end
    endgenerate

    always @(posedge clk) if (en) begin
        quotient <= step[N].bits;
        remainder <= step[N].rest[W-1:0] + (step[N].by & {W{step[N].rest[W]}});
    end
endmodule
