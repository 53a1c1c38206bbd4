// The controller of one cluster row. A byproduct is two bits: x in bit 1 and z in bit 0.
`default_nettype none

module mbqc_row (
    input  wire        clk,
    input  wire        reset,     // synchronous
    input  wire        sample,    // this clock edge takes the outcomes
    input  wire        boundary,  // this clock edge ends the round; ignored while sample is high
    input  wire [15:0] word,      // held through both edges
    input  wire [2:0]  near,      // the outcomes above, own and below
    input  wire [1:0]  ops_below,
    input  wire [1:0]  ops_above,
    output reg  [1:0]  ops,
    output reg  [1:0]  stored,
    output reg         s          // negate the next round's angle
);
    wire [2:0] z_mask      = word[2:0];
    wire [2:0] x_mask      = word[5:3];
    wire [2:0] sr_mask     = word[8:6];
    wire [1:0] byp_enable  = word[10:9];
    wire       store_ops   = word[11];
    wire       cnot_enable = word[12];
    wire [1:0] role        = word[14:13];
    wire       add_const   = word[15];

    // The shift register's newest bit is the outcome itself, so only two bits need flip-flops.
    reg  [1:0] history;
    wire [2:0] shift_register = {near[1], history};

    wire [1:0] partner  = role[1] ? ops_above : ops_below;
    wire [1:0] commuted = role[0] ? {1'b0, partner[0]} : {partner[1], 1'b0};

    always @(posedge clk) begin
        if (reset) begin
            ops     <= 2'b00;
            stored  <= 2'b00;
            history <= 2'b00;
            s       <= 1'b0;
        end else if (sample) begin
            history <= shift_register[2:1];
            ops     <= ops ^ {^(x_mask & near), ^(z_mask & near)};
            s       <= ^{sr_mask & shift_register, byp_enable & stored};
        end else if (boundary) begin
            if (store_ops) stored <= ops;
            ops <= ops ^ (cnot_enable ? commuted : add_const ? role : 2'b00);
        end
    end
endmodule

`default_nettype wire
