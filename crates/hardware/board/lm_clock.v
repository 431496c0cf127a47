// An ECP5's PLL: `clk` has TIMES / OVER of the frequency of `crystal`. `reset` lasts until it is steady.
// The first output only closes the loop, so that the phase detector runs at the crystal's own frequency.
module lm_clock #(
    parameter TIMES = 16,
    parameter OVER = 5
) (
    input  wire crystal,
    output wire clk,
    output wire reset
);
    wire feedback, locked;
    (* ICP_CURRENT = "12", LPF_RESISTOR = "8", MFG_ENABLE_FILTEROPAMP = "1", MFG_GMCREF_SEL = "2" *)
    EHXPLLL #(
        .CLKI_DIV(1), .CLKFB_DIV(1), .FEEDBK_PATH("CLKOP"), .CLKOP_DIV(TIMES), .CLKOP_CPHASE(TIMES - 1),
        .CLKOS_ENABLE("ENABLED"), .CLKOS_DIV(OVER), .CLKOS_CPHASE(OVER - 1)
    ) pll (
        .CLKI(crystal), .CLKFB(feedback), .CLKOP(feedback), .CLKOS(clk), .LOCK(locked), .RST(1'b0), .STDBY(1'b0),
        .PHASESEL0(1'b0), .PHASESEL1(1'b0), .PHASEDIR(1'b1), .PHASESTEP(1'b1), .PHASELOADREG(1'b1),
        .PLLWAKESYNC(1'b0), .ENCLKOP(1'b0), .ENCLKOS(1'b0)
    );

    reg [7:0] steady = 0;
    always @(posedge clk) steady <= {steady[6:0], locked};
    assign reset = !steady[7];
endmodule
