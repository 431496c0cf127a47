// Stands in for the ECP5's PLL in simulation: it passes its input on, and locks after a while.
module EHXPLLL #(
    parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0,
    parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0
) (
    input  wire CLKI, CLKFB, RST, STDBY, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG, PLLWAKESYNC,
    input  wire ENCLKOP, ENCLKOS,
    output wire CLKOP, CLKOS, LOCK
);
    reg [3:0] waited = 0;
    always @(posedge CLKI) if (!LOCK) waited <= waited + 1;
    assign {CLKOP, CLKOS, LOCK} = {1'b0, CLKI, waited[3]};
endmodule
