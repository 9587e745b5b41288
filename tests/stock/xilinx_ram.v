// A 7-series RAMB18E1 or RAMB36E1, for which Yosys has no model. Each bus holds port A in its low
// half and port B in its high half. There are no output registers, and a port that writes reads x.
module xilinx_ram #(
    parameter READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0,
    parameter [8191:0] INIT0 = 0, INIT1 = 0, INIT2 = 0, INIT3 = 0,  // Icarus reads no longer one
    parameter [4095:0] INITP = 0
) (
    input [1:0] CLK, EN,
    input [15:0] WE, DIP,
    input [29:0] ADDR,
    input [127:0] DI,
    output reg [127:0] DO,
    output reg [15:0] DOP
);
  localparam [32767:0] INIT = {INIT3, INIT2, INIT1, INIT0};
  reg data[0:32767], parity[0:4095];
  reg [511:0] row;
  reg [63:0] parities;
  integer n, m;
  initial for (n = 0; n < 64; n = n + 1) begin
    {parities, row} = {INITP[64 * n +: 64], INIT[512 * n +: 512]};
    for (m = 0; m < 512; m = m + 1) data[512 * n + m] = row[m];
    for (m = 0; m < 64; m = m + 1) parity[64 * n + m] = parities[m];
  end

  genvar p;
  for (p = 0; p < 2; p = p + 1) begin : port
    localparam READS = p ? READ_WIDTH_B : READ_WIDTH_A, WRITES = p ? WRITE_WIDTH_B : WRITE_WIDTH_A;
    // Every ninth bit of a word is a parity bit, and an address counts the others.
    localparam R = READS - READS / 9, W = WRITES - WRITES / 9;
    wire [14:0] source = ADDR[15 * p +: 15] & -R, target = ADDR[15 * p +: 15] & -W;
    wire writing = W && WE[8 * p +: 8];
    integer k;
    always @(posedge CLK[p])
      if (EN[p]) begin
        for (k = 0; k < R; k = k + 1) begin
          DO[64 * p + k] <= writing ? 1'bx : data[source + k];
          if (k % 8 == 7) DOP[8 * p + k / 8] <= writing ? 1'bx : parity[(source + k) / 8];
        end
        for (k = 0; k < W; k = k + 1)
          if (WE[8 * p + k / 8]) begin
            data[target + k] <= DI[64 * p + k];
            if (k % 8 == 7) parity[(target + k) / 8] <= DIP[8 * p + k / 8];
          end
      end
  end
endmodule
