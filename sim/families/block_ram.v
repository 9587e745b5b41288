// The ECP5's block RAM, DP16KD, for which Yosys has no model. Each bus holds port A in its low half
// and port B in its high half. It covers what our synthesis makes: one rising clock, synchronous
// resets, and chip selects that always match.
module block_ram #(
    parameter DATA_WIDTH_A = 18, DATA_WIDTH_B = 18,
    parameter [127:0] REGMODE_A = "NOREG", REGMODE_B = "NOREG",
    parameter [127:0] WRITEMODE_A = "NORMAL", WRITEMODE_B = "NORMAL",
    parameter [20479:0] INITVAL = 0  // 18 bits in every 20
) (
    input [1:0] CLK, CE, OCE, WE, RST,
    input [27:0] AD,
    input [35:0] DI,
    output [35:0] DO
);
  // With 36 bits, port A only writes and port B only reads, each through the pins of both.
  localparam WIDE = DATA_WIDTH_A == 36;

  reg [8:0] bytes[0:2047];
  integer n;
  initial for (n = 0; n < 2048; n = n + 1) bytes[n] = INITVAL[n / 2 * 20 + n % 2 * 9 +: 9];

  // An address counts bits, eight to a byte: words under 9 bits wide skip the ninth.
  function automatic [13:0] aligned(input [13:0] address, input integer width);
    aligned = address & ~(width - width / 9 - 1);
  endfunction

  wire [71:0] words;
  genvar p;
  for (p = 0; p < 2; p = p + 1) begin : port
    localparam WIDTH = p ? DATA_WIDTH_B : DATA_WIDTH_A;
    localparam WIDEST = DATA_WIDTH_A > DATA_WIDTH_B ? DATA_WIDTH_A : DATA_WIDTH_B;
    localparam SLICE = WIDTH < 9 ? WIDTH : 9;
    localparam MODE = p ? WRITEMODE_B : WRITEMODE_A;

    wire [13:0] address = AD[14 * p +: 14], first = aligned(address, WIDTH);
    wire [13:0] other = AD[14 * (1 - p) +: 14];
    wire [35:0] data = DI >> 18 * p;
    // Words of several bytes have an enable for each in the spare bits of the address.
    wire [3:0] writes = !WE[p] ? 0 : WIDTH > 9 ? address[3:0] : 1;
    wire other_writes = CE[1 - p] && WE[1 - p] && (!WIDE || other[3:0] != 0);
    wire collides = other_writes && aligned(address, WIDEST) == aligned(other, WIDEST);

    reg [35:0] word = 0;
    integer k;
    always @(posedge CLK[p]) begin
      if (CE[p])
        for (k = 0; k < WIDTH / SLICE; k = k + 1) begin
          if (writes[k]) bytes[first[13:3] + k][first[2:0] +: SLICE] <= data[9 * k +: SLICE];
          // A word read as the other port writes it is undefined, so it is made wrong.
          if (writes[k] && MODE == "WRITETHROUGH") word[9 * k +: SLICE] <= data[9 * k +: SLICE];
          else if (!WE[p] || MODE != "NORMAL")
            word[9 * k +: SLICE] <= bytes[first[13:3] + k][first[2:0] +: SLICE] ^ {SLICE{collides}};
        end
      if (RST[p]) word <= 0;
    end
    assign words[36 * p +: 36] = word;

    localparam READER = WIDE ? 1 : p;
    wire [17:0] half = words[DATA_WIDTH_B == 36 ? 36 + 18 * p : 36 * p +: 18];
    reg [17:0] registered = 0;
    always @(posedge CLK[READER])
      if (RST[READER]) registered <= 0;
      else if (OCE[p]) registered <= half;
    assign DO[18 * p +: 18] = (p ? REGMODE_B : REGMODE_A) == "OUTREG" ? registered : half;
  end
endmodule
