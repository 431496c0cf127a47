// f64 to f32. Latency 4.
module lm_float_narrow (
    input  wire        clk,
    input  wire        en,
    input  wire [63:0] a,
    output wire [31:0] y
);
    // Zeros and subnormals underflow, and infinities overflow, like any number near them.
    lm_float_finish #(.E(8), .M(23), .X(12), .FLUSH(0)) finish (
        .clk(clk), .en(en), .sign(a[63]), .zero(1'b0), .infinite(1'b0), .nan(&a[62:52] && |a[51:0]),
        .exponent({1'b0, a[62:52]} - (12'd1023 - 12'd127)), .significand({2'b01, a[51:28], |a[27:0]}), .y(y)
    );
endmodule
