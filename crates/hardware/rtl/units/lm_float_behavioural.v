// For simulation only: a float unit as a call into behavioural.cpp and a delay. OPERATION is "+", "*", "/" or "r" (root).
`ifdef LM_BEHAVIOURAL
module lm_float_behavioural #(
    parameter W = 32,
    parameter [7:0] OPERATION = "+",
    parameter FLUSH = 0,
    parameter LATENCY = 8
) (
    input  wire         clk,
    input  wire         en,
    input  wire [W-1:0] a,
    input  wire [W-1:0] b,
    output reg  [W-1:0] y
);
    import "DPI-C" pure function int lm_behavioural_f32(input byte operation, input bit flush, input int p, input int q);
    import "DPI-C" pure function longint lm_behavioural_f64(
        input byte operation, input bit flush, input longint p, input longint q
    );

    // A ring, so that a cycle costs the same at any latency. Any first value of `at` will do.
    localparam BITS = $clog2(LATENCY);
    localparam integer AHEAD = LATENCY - 1;
    reg [W-1:0] ring[0:(1<<BITS)-1];
    reg [BITS-1:0] at;
    wire [BITS-1:0] due = at + AHEAD[BITS-1:0];

    always @(posedge clk) if (en) begin
        y <= ring[at];
        at <= at + 1'b1;
    end

    generate
        if (W == 32) begin : f32
            always @(posedge clk) if (en) ring[due] <= lm_behavioural_f32(OPERATION, FLUSH != 0, a, b);
        end else begin : f64
            always @(posedge clk) if (en) ring[due] <= lm_behavioural_f64(OPERATION, FLUSH != 0, a, b);
        end
    endgenerate
endmodule
`endif
