// The recall sequence: take a cue bit by bit, flip neurons until none is unstable, give the answer bit by bit.
//
// A neuron's margin is its state (-1 or +1) times its field, and it is unstable if that is negative. The margins
// start as those of a reference state, so only cue bits that differ from it cost a pass over the weights.
// Each connected neuron has a slot in the lanes. The others have no weights: one with a bias is a constant,
// which ends at its reference, and one without keeps its cue bit.
module {{ name }}_core #(
    parameter NEURONS     = 4,
    parameter CUE_BITS    = 4,   // fewer than NEURONS in a pair memory, which answers with the rest
    parameter SLOTS       = 4,   // connected neurons
    parameter LANES       = 1,   // weights added in a clock
    parameter UPDATE      = 0,   // 0 greedy, 1 synchronous, 2 sequential
    parameter STEP_LIMIT  = 16,  // flips if greedy, else sweeps; 0 for no limit
    parameter MARGIN_BITS = 4,
    parameter CODE_BITS   = 1,   // a weight is LEVELS[code] if TABLED, else (signed code << CODE_SHIFT) | CODE_LOW
    parameter CODE_SHIFT  = 0,
    parameter [MARGIN_BITS-1:0] CODE_LOW = 0,
    parameter TABLED      = 0,
    parameter [(MARGIN_BITS << TABLED * CODE_BITS)-1:0] LEVELS = 0,
{% if circuit.triples is not none %}
    parameter FIRST_ORDER = 1'b0,  // whether there are first-order weights too
    parameter CUE_SLOTS   = 4,   // the slots that the cue sets
    parameter [SLOTS-1:0] REFERENCE = 0,
{% endif %}
    parameter CONSTANTS   = 0,   // constants whose flips count as greedy steps
    parameter CONSTANT_AT = 4,   // the place of the first; its low bits are 0, as they index CONSTANTS_FILE
    parameter PLACES      = 4,   // size of the state RAM
    parameter WEIGHTS_FILE   = "{{ name }}_weights.hex",
    parameter MARGINS_FILE   = "{{ name }}_margins.hex",
    parameter NEURONS_FILE   = "{{ name }}_neurons.hex",
    parameter CONSTANTS_FILE = "{{ name }}_constants.hex"
) (
    input  wire clk,
    input  wire rst,
    output wire listening,  // a cue is expected or under way
    input  wire cue_bit,
    input  wire cue_valid,
    output wire cue_ready,
    output wire cue_last,   // the core counts the bits
    output wire answer_bit,
    output reg  answer_valid,
    input  wire answer_ready,
    output reg  answer_last
);
    localparam PAIR   = CUE_BITS < NEURONS;
    localparam GREEDY = UPDATE == 0;
    localparam integer HOLD_LIMIT    = 4 * NEURONS;
    localparam integer POSITION_BITS = $clog2(NEURONS);
    localparam integer PLACE_BITS    = $clog2(PLACES);
    localparam integer SLOT_BITS     = $clog2(SLOTS);
    localparam integer STEP_BITS     = $clog2((PAIR && HOLD_LIMIT > STEP_LIMIT ? HOLD_LIMIT : STEP_LIMIT) + 1);
    localparam integer KEY_BITS      = GREEDY || PAIR ? MARGIN_BITS : 2;
    localparam integer LAST_CUE_BIT  = CUE_BITS - 1;
    localparam integer LAST_NEURON   = NEURONS - 1;
    localparam integer AMPLE_STEPS   = STEP_LIMIT - CONSTANTS;

    // One bit a phase. FETCH and CHECK give the constants' ROM and the comparisons a clock each.
    localparam START = 0, LOAD = 1, SCAN = 2, SEARCH = 3, FETCH = 4, CHECK = 5, DECIDE = 6, SEND = 7;
    reg [7:0] phase;

    // A pair memory first fills in the value, surest bit first, and then settles it while it holds the key.
    reg  filling, holding;
    wire completing = PAIR && (filling || holding);

    // ---- The neurons in the pattern's order, for the cue and then for the answer
    (* ram_style = "block" *) reg [PLACE_BITS+2:0] neurons [0:NEURONS-1];
    initial $readmemh(NEURONS_FILE, neurons);

    reg [POSITION_BITS-1:0] position;  // one ahead of the entry
    reg [PLACE_BITS-1:0]    entry_place;
    reg                     entry_reference, entry_constant, entry_connected, entry_last;
    reg                     pending;   // the lanes have yet to take the last request

    assign listening = phase[LOAD] && !answer_valid;
    assign cue_ready = !pending;
    assign cue_last  = entry_last;
    wire takes       = cue_valid && cue_ready;
    wire answer_free = !answer_valid || answer_ready;
    wire sends       = phase[SEND] && answer_free;
    wire wraps       = position == LAST_NEURON[POSITION_BITS-1:0];

    always @(posedge clk) begin
        if (phase[START] || takes || sends) begin
            {entry_reference, entry_constant, entry_connected, entry_place} <= neurons[position];
            entry_last <= wraps || position == LAST_CUE_BIT[POSITION_BITS-1:0];
            position   <= wraps ? {POSITION_BITS{1'b0}} : position + 1'b1;
        end
        if (rst) position <= {POSITION_BITS{1'b0}};
    end

    // ---- What to do with the neuron that the search has chosen
    wire [KEY_BITS-1:0]   best_key;
    wire [SLOT_BITS-1:0]  best_slot;
    wire                  best_target, searched, repeats, constant_first;
    wire [PLACE_BITS-1:0] constant_place;
    reg  [STEP_BITS-1:0]  steps;
    reg                   spent, settled, stored;

    wire found    = best_key[KEY_BITS-1];
    wire in_sweep = !GREEDY && !completing && found && !best_key[0];
    wire at_rest  = !found && !constant_first;
    wire stops    = phase[DECIDE] && !in_sweep && (spent || at_rest);
    wire skips    = phase[DECIDE] && !spent && constant_first;
    wire flips    = phase[DECIDE] && (in_sweep || (!spent && found && !constant_first));
    wire ample    = !found && steps <= AMPLE_STEPS[STEP_BITS-1:0];  // every constant would still get its turn

    always @(posedge clk) begin
        phase[START]  <= 1'b0;
        phase[LOAD]   <= phase[START] || (sends && entry_last) || (phase[LOAD] && !(takes && entry_last));
        phase[SCAN]   <= (takes && entry_last) || (stops && completing) || (phase[SCAN] && pending);
        phase[SEARCH] <= (phase[SCAN] && !pending) || flips || (phase[SEARCH] && !searched);
        phase[FETCH]  <= skips;
        phase[CHECK]  <= phase[FETCH] || (phase[SEARCH] && searched);
        phase[DECIDE] <= phase[CHECK];
        phase[SEND]   <= (stops && !completing) || (phase[SEND] && !(sends && entry_last));
        if (rst) phase <= 8'd1 << START;

        if (phase[LOAD]) {filling, holding} <= {PAIR, 1'b0};
        else if (stops)  {filling, holding} <= {1'b0, filling};

        if (phase[SCAN]) steps <= {STEP_BITS{1'b0}};
        else if ((flips && !in_sweep) || (skips && stored)) steps <= steps + 1'b1;

        // In a cycle of two sweeps, every second state is the one that the step limit would give.
        if (phase[CHECK]) begin
            settled <= CONSTANTS == 0 || ample;
            spent   <= completing ? steps == HOLD_LIMIT[STEP_BITS-1:0]
                     : (STEP_LIMIT > 0 && steps == STEP_LIMIT[STEP_BITS-1:0]) || (CONSTANTS > 0 && ample)
                       || (repeats && steps[0] == STEP_LIMIT[0]);
        end
    end

    // Greedy recall flips a wrong constant when its margin is the worst, and that uses up a step. The ROM lists the
    // constants in their order of urgency, each as the least {key, slot} that it goes before, and then a stop.
    generate if (CONSTANTS > 0) begin : queue
        (* ram_style = "block" *) reg [KEY_BITS+SLOT_BITS-1:0] constants [0:CONSTANTS];
        initial $readmemh(CONSTANTS_FILE, constants);

        reg [PLACE_BITS-1:0]         next;
        reg [KEY_BITS+SLOT_BITS-1:0] urgency;
        reg                          first;
        always @(posedge clk) begin
            if (phase[SCAN]) next <= CONSTANT_AT[PLACE_BITS-1:0];
            else if (skips)  next <= next + 1'b1;
            urgency <= constants[next[$clog2(CONSTANTS+1)-1:0]];
            first   <= !completing && $signed(urgency) <= $signed({best_key, best_slot});
        end
        assign constant_place = next;
        assign constant_first = first;
    end else begin : no_queue
        assign constant_place = entry_place;
        assign constant_first = 1'b0;
    end endgenerate

    // ---- Requests to the lanes. One that moves no neuron only scans the margins.
    reg  [PLACE_BITS-1:0] place;
    reg                   target, writes, moves, scans, opens, fills;
    wire                  ready;

    always @(posedge clk) begin
        if (!pending) begin
            place  <= phase[LOAD] ? entry_place
                    : constant_first ? constant_place : { {PLACE_BITS-SLOT_BITS{1'b0}}, best_slot};
            target <= phase[LOAD] ? cue_bit ^ (entry_reference && !entry_connected) : best_target && !constant_first;
            moves  <= !phase[SCAN];
            scans  <= !phase[LOAD];
            opens  <= phase[DECIDE] && !in_sweep && !completing;
            fills  <= phase[DECIDE] && filling;
        end
        writes  <= takes || flips || skips;
        pending <= pending ? !ready : (takes && entry_connected && cue_bit != entry_reference) || phase[SCAN] || flips;
        if (rst) pending <= 1'b0;
    end

    // ---- The state: a connected neuron's bit, and for the others whether they differ from their reference
    (* ram_style = "block", no_rw_check *) reg state [0:PLACES-1];
    reg sent_base, sent_fixed;

    always @(posedge clk) begin
        if (writes) state[place] <= target;
        if (answer_free) begin
            stored       <= state[phase[SEND] ? entry_place : constant_place];
            sent_base    <= entry_reference && !entry_connected;
            sent_fixed   <= entry_constant && (settled || PAIR);
            answer_last  <= entry_last;
            answer_valid <= phase[SEND];
        end
        if (rst) answer_valid <= 1'b0;
    end
    assign answer_bit = sent_base ^ (stored && !sent_fixed);

    // ---- A first-order request is one row of weights, and a second-order one is a row for each neuron
    localparam integer ROWS     = {{ 'SLOTS' if circuit.triples is none else 'SLOTS * (SLOTS + 1) / 2' }};
    localparam integer ROW_BITS = $clog2(ROWS);
    wire [ROW_BITS-1:0]  row;
    wire [SLOT_BITS-1:0] row_slot, row_partner;
    wire                 row_valid, row_ready, row_target, row_moves, row_adds, row_negated;
    wire                 row_scans, row_opens, row_fills;

{% if circuit.triples is none %}
    assign {row, row_slot, row_partner} = {3{place[SLOT_BITS-1:0]}};
    assign {row_valid, row_target, row_moves, row_adds, row_negated} = {pending, target, moves, moves, !target};
    assign {row_scans, row_opens, row_fills, ready} = {scans, opens, fills, row_ready};
{% else %}
    {{ name }}_rows #(.SLOTS(SLOTS), .CUE_SLOTS(CUE_SLOTS), .FIRST_ORDER(FIRST_ORDER), .REFERENCE(REFERENCE)) rows (
        .clk(clk), .rst(rst), .restart(phase[START] || phase[SEND]),
        .valid(pending), .ready(ready), .slot(place[SLOT_BITS-1:0]), .target(target),
        .moves(moves), .scans(scans), .opens(opens), .fills(fills),
        .row_valid(row_valid), .row_ready(row_ready), .row(row), .row_slot(row_slot), .row_partner(row_partner),
        .row_target(row_target), .row_moves(row_moves), .row_adds(row_adds), .row_negated(row_negated),
        .row_scans(row_scans), .row_opens(row_opens), .row_fills(row_fills)
    );
{% endif %}

    {{ name }}_lanes #(
        .SLOTS(SLOTS), .ROWS(ROWS), .LANES(LANES), .UPDATE(UPDATE), .PAIR(PAIR), .KEY_BITS(KEY_BITS),
        .MARGIN_BITS(MARGIN_BITS), .CODE_BITS(CODE_BITS), .CODE_SHIFT(CODE_SHIFT), .CODE_LOW(CODE_LOW),
        .TABLED(TABLED), .LEVELS(LEVELS), .WEIGHTS_FILE(WEIGHTS_FILE), .MARGINS_FILE(MARGINS_FILE)
    ) lanes (
        .clk(clk), .rst(rst), .restart(phase[START] || phase[SEND]), .forget(pending),
        .filling(filling), .holding(holding),
        .valid(row_valid), .ready(row_ready), .row(row), .slot(row_slot), .partner(row_partner),
        .target(row_target), .moves(row_moves), .adds(row_adds), .negated(row_negated),
        .scans(row_scans), .opens(row_opens), .fills(row_fills),
        .searched(searched), .repeats(repeats), .best_key(best_key), .best_slot(best_slot), .best_target(best_target)
    );
endmodule
