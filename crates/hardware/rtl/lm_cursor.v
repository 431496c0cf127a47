// A stream's place in a ring of bus words, as it goes through a block of an array (see lm_runs) by LANES cells a `step`.
// Each run begins with a new step, and lies in bus words of its own, as it does in memory.
module lm_cursor #(
    parameter WORD_AT = 4,
    parameter ROWS = 0,
    parameter LANES = 1,
    // Places are multiples of this.
    parameter GRAIN = 1,
    parameter BITS = 8
) (
    input  wire             clk,
    input  wire             reset,
    input  wire             start,
    input  wire [    223:0] block,
    input  wire             step,
    // It is within a run; the next step is that run's last.
    output reg              open,
    output reg              is_last,
    output wire [ BITS-1:0] place,
    // The first word after the run, and the lanes of the next step that lie within it.
    output reg  [ BITS-1:0] beyond,
    output wire [LANES-1:0] used,
    // Another run is ready, at that place; none is left after this one.
    output wire             has_run,
    output wire [ BITS-1:0] next_run,
    output wire             no_runs
);
    localparam [BITS-1:0] IN_WORD = (1 << WORD_AT) - 1, IN_GRAIN = GRAIN[BITS-1:0] - 1, STRIDE = LANES[BITS-1:0];

    wire [31:0] run_at, run_count;
    reg [31:0] left;
    reg [BITS-1:0] at;
    wire is_between = !open || step && is_last;
    wire [BITS-1:0] run_start = beyond | run_at[BITS-1:0] & IN_WORD;
    wire unused = &{1'b0, run_at[31:BITS]};

    lm_runs #(.ROWS(ROWS)) runs (
        .clk(clk), .reset(reset), .start(start), .block(block), .valid(has_run), .at(run_at), .count(run_count),
        .taken(has_run && is_between), .done(no_runs)
    );

    assign place = at & ~IN_GRAIN;
    assign next_run = run_start & ~IN_GRAIN;
    assign used = is_last && LANES > 1 ? ~({LANES{1'b1}} << left[$clog2(LANES+1)-1:0]) : {LANES{1'b1}};

    always @(posedge clk) begin
        if (is_between) begin
            {open, left, is_last, at} <= {has_run, run_count, run_count <= LANES, has_run ? run_start : beyond};
            if (has_run) beyond <= run_start + run_count[BITS-1:0] + IN_WORD & ~IN_WORD;
        end else if (step) begin
            {left, is_last, at} <= {left - LANES, left <= 2 * LANES, at + STRIDE};
        end
        if (reset) {open, at, beyond} <= 0;
    end
endmodule
