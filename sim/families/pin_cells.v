// The cells of an ECP5 that LiteEth instantiates. Yosys has no model of the first three.

// Time on the pins is not simulated.
module DELAYG #(parameter DEL_MODE = "", DEL_VALUE = 0) (input A, output Z);
  assign Z = A;
endmodule

// Q0 is D at a rising edge, and Q1 at the falling edge after it. Both show at the next rising one.
module IDDRX1F (input SCLK, D, output reg Q0, Q1);
  reg first, second;
  always @(negedge SCLK) second <= D;
  always @(posedge SCLK) {first, Q0, Q1} <= {D, first, second};
endmodule

module ODDRX1F (input SCLK, D0, D1, output Q);
  reg first, second;
  always @(posedge SCLK) {first, second} <= {D0, D1};
  assign Q = SCLK ? first : second;
endmodule

module FD1S3BX (input CK, D, PD, output reg Q = 1);
  always @(posedge CK, posedge PD) Q <= PD ? 1 : D;
endmodule
