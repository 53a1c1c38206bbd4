// Runs program.coe, as qlockstep writes it for all rows, on outcomes.txt, and writes trace.csv. Not for synthesis.
//
// outcomes.txt has one line of ROWS binary digits for each round, row 0 last.
// With +registers, it also prints the stored byproducts after each round.
`default_nettype none

module mbqc_testbench;
    parameter integer ROWS = 1;
    localparam integer END_OF_FILE = -1;

    reg                clk = 0, reset = 1, sample = 0, boundary = 0;
    reg  [16*ROWS-1:0] words = 0;
    reg  [ROWS-1:0]    meas = 0;
    wire [2*ROWS-1:0]  ops, stored;
    wire [ROWS-1:0]    s;

    mbqc_controller #(.ROWS(ROWS)) controller (
        .clk(clk), .reset(reset), .sample(sample), .boundary(boundary),
        .words(words), .meas(meas), .ops(ops), .stored(stored), .s(s)
    );

    integer program_file, outcome_file, trace_file, character, round;
    integer clock_cycles = 0;

    task tick;
        begin
            #1 clk = 1;
            #1 clk = 0;
            if (!reset) clock_cycles = clock_cycles + 1;
        end
    endtask

    initial begin
        program_file = $fopen("program.coe", "r");
        outcome_file = $fopen("outcomes.txt", "r");
        trace_file = $fopen("trace.csv", "w");
        if (!program_file || !outcome_file || !trace_file)
            $fatal(1, "Cannot open program.coe, outcomes.txt or trace.csv in this folder.");
        // The vector follows the second equals sign.
        repeat (2) begin
            character = 0;
            while (character != "=" && character != END_OF_FILE) character = $fgetc(program_file);
        end

        tick;
        reset = 0;
        $fdisplay(trace_file, "line,meas,ops,s");
        for (round = 0; character != ";"; round = round + 1) begin
            if ($fscanf(program_file, "%h", words) != 1) $fatal(1, "program.coe has no value for round %0d.", round);
            if ($fscanf(outcome_file, "%b", meas) != 1) $fatal(1, "outcomes.txt has no line for round %0d.", round);
            character = $fgetc(program_file);

            {sample, boundary} = 2'b10;
            tick;
            $fdisplay(trace_file, "%0d,%b,%b,%b", round, meas, ops, s);
            {sample, boundary} = 2'b01;
            tick;
            if ($test$plusargs("registers")) $display("stored %b", stored);
        end
        $fclose(trace_file);
        $display("final_ops %b clock_cycles %0d", ops, clock_cycles);
        $finish(0);
    end
endmodule

`default_nettype wire
