// Stand-ins for the parts that a circuit writes as expressions, so that scripts/measure-area can price them.
module register #(parameter W = 1) (input clk, input en, input [W-1:0] a, output reg [W-1:0] y);
    always @(posedge clk) if (en) y <= a;
endmodule

// With its register, whose reset does the work if an operand is constant.
module choice #(parameter W = 1) (input clk, input en, input c, input [W-1:0] a, input [W-1:0] b, output reg [W-1:0] y);
    always @(posedge clk) if (en) y <= c ? a : b;
endmodule

module bitwise #(parameter W = 1) (input [W-1:0] a, input [W-1:0] b, output [W-1:0] y);
    assign y = a ^ b;
endmodule

module sum #(parameter W = 1) (input [W-1:0] a, input [W-1:0] b, output [W-1:0] y);
    assign y = a + b;
endmodule

module less #(parameter W = 1) (input [W-1:0] a, input [W-1:0] b, output y);
    assign y = $signed(a) < $signed(b);
endmodule

module equal #(parameter W = 1) (input [W-1:0] a, input [W-1:0] b, output y);
    assign y = a == b;
endmodule

module shift #(parameter W = 1) (input [W-1:0] a, input [$clog2(W)-1:0] b, output [W-1:0] y);
    assign y = a << b;
endmodule
