// The controller of a cluster. Row 0 is the bottom row and has the lowest bits of every bus.
//
// A round is one clock edge with sample high, after which ops and s are valid, and then one with boundary high.
// Any number of idle cycles may lie between them.
`default_nettype none

module mbqc_controller #(
    parameter integer ROWS = 1
) (
    input  wire               clk,
    input  wire               reset,
    input  wire               sample,
    input  wire               boundary,
    input  wire [16*ROWS-1:0] words,  // one value of the multi-qubit COE file
    input  wire [ROWS-1:0]    meas,
    output wire [2*ROWS-1:0]  ops,
    output wire [2*ROWS-1:0]  stored,
    output wire [ROWS-1:0]    s
);
    // Beyond the first and last rows, outcomes and byproducts read as 0.
    wire [ROWS+1:0] padded_meas = {1'b0, meas, 1'b0};
    wire [1:0]      padded_ops [0:ROWS+1];
    assign padded_ops[0]      = 2'b00;
    assign padded_ops[ROWS+1] = 2'b00;

    genvar q;
    generate
        for (q = 0; q < ROWS; q = q + 1) begin : rows
            mbqc_row row (
                .clk(clk),
                .reset(reset),
                .sample(sample),
                .boundary(boundary),
                .word(words[16*q +: 16]),
                .near(padded_meas[q +: 3]),
                .ops_below(padded_ops[q]),
                .ops_above(padded_ops[q+2]),
                .ops(padded_ops[q+1]),
                .stored(stored[2*q +: 2]),
                .s(s[q])
            );
            assign ops[2*q +: 2] = padded_ops[q+1];
        end
    endgenerate
endmodule

`default_nettype wire
