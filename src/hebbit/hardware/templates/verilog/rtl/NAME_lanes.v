// One pass adds a row of weights to all margins, LANES of them a clock, and can choose the next neuron on the way.
//
// The pipeline has four stages, which number the signals: 0 addresses, 1 RAM outputs, 2 operands, 3 sums.
// Slot s is lane s % LANES of word s / LANES, with lane 0 in the low bits.
module {{ name }}_lanes #(
    parameter SLOTS       = 4,
    parameter ROWS        = 4,
    parameter LANES       = 1,
    parameter UPDATE      = 0,
    parameter PAIR        = 1'b0,
    parameter KEY_BITS    = 4,
    parameter MARGIN_BITS = 4,
    parameter CODE_BITS   = 1,
    parameter CODE_SHIFT  = 0,
    parameter [MARGIN_BITS-1:0] CODE_LOW = 0,
    parameter TABLED      = 0,
    parameter [(MARGIN_BITS << TABLED * CODE_BITS)-1:0] LEVELS = 0,
    parameter WEIGHTS_FILE = "{{ name }}_weights.hex",
    parameter MARGINS_FILE = "{{ name }}_margins.hex",
    parameter SLOT_BITS   = $clog2(SLOTS),
    parameter ROW_BITS    = $clog2(ROWS)
) (
    input  wire                 clk,
    input  wire                 rst,
    input  wire                 restart,  // the next pass starts from the reference state
    input  wire                 forget,   // clears the last search
    input  wire                 filling,  // choose among the unknown neurons, by the size of their fields
    input  wire                 holding,  // choose among the value's neurons
    input  wire                 valid,
    output wire                 ready,
    input  wire [ROW_BITS-1:0]  row,
    input  wire [SLOT_BITS-1:0] slot,     // the neuron that moves
    input  wire [SLOT_BITS-1:0] partner,  // the row's other input; neither gets a weight
    input  wire                 target,   // the state that it moves to
    input  wire                 moves, adds, negated, scans,
    input  wire                 opens,    // a sweep begins
    input  wire                 fills,    // it moves from unknown, which is half as far
    output wire                 searched, // the best is valid from the next clock on
    output wire                 repeats,  // the next synchronous sweep would undo this one
    output wire [KEY_BITS-1:0]  best_key,
    output wire [SLOT_BITS-1:0] best_slot,
    output wire                 best_target
);
    localparam GREEDY = UPDATE == 0, SYNCHRONOUS = UPDATE == 1;
    localparam integer WORDS        = (SLOTS + LANES - 1) / LANES;
    localparam integer LAST_WORD    = WORDS - 1;
    localparam integer KEPT_WORDS   = WORDS > 1 ? WORDS : 2;
    localparam integer WORD_BITS    = $clog2(KEPT_WORDS);
    localparam integer ADDRESS_BITS = $clog2(WORDS * ROWS);
    localparam integer CELL_BITS    = MARGIN_BITS + 1 + (SYNCHRONOUS ? 1 : 0) + (PAIR ? 2 : 0);

    // Word w of row r is at w * ROWS + r, which needs no multiplier.
    (* ram_style = "block" *) reg [LANES*CODE_BITS-1:0] weights [0:WORDS*ROWS-1];
    initial $readmemh(WEIGHTS_FILE, weights);

    // A cell is {flags, state, margin}. Odd addresses hold the reference's cells and are never written.
    (* ram_style = "block", no_rw_check *) reg [LANES*CELL_BITS-1:0] margins [0:2*KEPT_WORDS-1];
    initial $readmemh(MARGINS_FILE, margins);

    reg [ADDRESS_BITS-1:0]    address0;
    reg [WORD_BITS-1:0]       word0, word1, word2, word3;
    reg signed [SLOT_BITS:0]  to_slot0, to_partner0;  // lanes from the start of this word
    reg                       fresh, fresh0, last0, target0, moves0, adds0, negated0, scans0, opens0, fills0;
    reg                       target1, negated1, opens1, fills1;
    reg [3:0]                 busy;                   // a bit for each stage
    reg [3:1]                 scanning, ending, started;
    reg [LANES*CODE_BITS-1:0] codes1;
    reg [LANES*CELL_BITS-1:0] cells1, cells3;

    // A word can be read again four clocks later, so shorter passes wait.
    wire free = !busy[0] || last0;
    assign ready = free && (WORDS >= 4 || started == 3'd0);

    always @(posedge clk) begin
        if (free) begin
            address0    <= { {ADDRESS_BITS-ROW_BITS{1'b0}}, row};
            word0       <= {WORD_BITS{1'b0}};
            last0       <= WORDS == 1;
            to_slot0    <= {1'b0, slot};
            to_partner0 <= {1'b0, partner};
            {fresh0, target0, moves0, adds0, negated0} <= {fresh, target, moves, adds, negated};
            {scans0, opens0, fills0} <= {scans, opens, fills};
        end else begin
            address0    <= address0 + ROWS[ADDRESS_BITS-1:0];
            word0       <= word0 + 1'b1;
            last0       <= word0 == LAST_WORD[WORD_BITS-1:0] - 1'b1;
            to_slot0    <= to_slot0 - LANES[SLOT_BITS:0];
            to_partner0 <= to_partner0 - LANES[SLOT_BITS:0];
        end
        fresh    <= restart || (fresh && !(valid && ready));
        started  <= {started[2:1], valid && ready};
        busy     <= {busy[2:0], !free || (valid && ready)};
        scanning <= {scanning[2:1], busy[0] && scans0};
        ending   <= {ending[2:1], last0};
        if (rst) {started, busy, scanning} <= 10'd0;

        {word1, word2, word3} <= {word0, word1, word2};
        {target1, negated1, opens1, fills1} <= {target0, negated0, opens0, fills0};
        if (busy[0]) codes1 <= weights[address0];
        if (busy[0]) cells1 <= margins[{word0, fresh0}];
        if (busy[3]) margins[{word3, 1'b0}] <= cells3;
    end

    reg [LANES*KEY_BITS-1:0] keys;     // the least wins, if it is negative
    reg [LANES-1:0]          targets;  // where each neuron would move
    reg [LANES-1:0]          novel;    // unstable or flipped in this sweep, but not both

    genvar l;
    generate for (l = 0; l < LANES; l = l + 1) begin : lane
        localparam signed [SLOT_BITS:0] HERE = l;
        localparam SPARE = LAST_WORD * LANES + l >= SLOTS;  // in the last word

        wire [CODE_BITS-1:0]   code1 = codes1[l*CODE_BITS +: CODE_BITS];
        wire [CELL_BITS-1:0]   cell1 = cells1[l*CELL_BITS +: CELL_BITS];
        wire [MARGIN_BITS-1:0] weight1;
        if (TABLED != 0) begin : from_table
            assign weight1 = LEVELS[code1*MARGIN_BITS +: MARGIN_BITS];
        end else begin : from_code
            assign weight1 = { {MARGIN_BITS-CODE_BITS{code1[CODE_BITS-1]}}, code1} << CODE_SHIFT | CODE_LOW;
        end

        reg [MARGIN_BITS-1:0] margin2, change2, margin3;
        reg                   own1, mute1, later1, carry2, turns2, state2, later2, state3, later3;
        // The flags, which exist only where they are used: flipped in this sweep, part of the value, still unknown.
        reg                   swept2, value2, unknown2, swept3, value3, unknown3;

        wire state1    = cell1[MARGIN_BITS];
        wire turns1    = own1 && ((!PAIR && ROWS == SLOTS) || state1 != target1);
        wire subtract1 = state1 == negated1;

        always @(posedge clk) begin
            if (busy[0]) begin
                own1   <= moves0 && to_slot0 == HERE;
                mute1  <= !adds0 || to_slot0 == HERE || (ROWS > SLOTS && to_partner0 == HERE) || (SPARE && last0);
                later1 <= moves0 && to_slot0 < HERE;
            end
            if (busy[1]) begin
                // The neuron that flips negates its own margin m, as ~(m - 1).
                change2  <= mute1 ? {MARGIN_BITS{turns1}}
                                  : (PAIR && fills1 ? weight1 : weight1 << 1) ^ {MARGIN_BITS{subtract1}};
                carry2   <= subtract1 && !mute1;
                {margin2, turns2, state2, later2} <= {cell1[MARGIN_BITS-1:0], turns1, state1 ^ turns1, later1};
                swept2   <= SYNCHRONOUS && (opens1 ? cell1[MARGIN_BITS-1] : cell1[MARGIN_BITS+(SYNCHRONOUS ? 1 : 0)]);
                value2   <= cell1[CELL_BITS-2];
                unknown2 <= cell1[CELL_BITS-1] && !own1;
            end
            if (busy[2]) begin
                margin3 <= (margin2 + change2 + { {MARGIN_BITS-1{1'b0}}, carry2}) ^ {MARGIN_BITS{turns2}};
                {state3, later3, swept3, value3, unknown3} <= {state2, later2, swept2, value2, unknown2};
            end
        end

        wire [CELL_BITS-1:0] cell3;
        assign cell3[MARGIN_BITS:0] = {state3, margin3};
        if (SYNCHRONOUS) begin : sweep_flag
            assign cell3[MARGIN_BITS+1] = swept3;
        end
        if (PAIR) begin : pair_flags
            assign cell3[CELL_BITS-1 -: 2] = {unknown3, value3};
        end

        // In a sweep, -2 is a neuron that is still due in it, and -1 one that waits for the next.
        wire unstable = margin3[MARGIN_BITS-1];
        wire due      = later3 && (SYNCHRONOUS ? swept3 : unstable);
        wire [KEY_BITS-1:0] plain = margin3[KEY_BITS-1:0];
        wire [KEY_BITS-1:0] sweep = { {KEY_BITS-1{due || unstable}}, unstable && !due};
        wire [KEY_BITS-1:0] sure  = unstable ? plain - 1'b1 : ~plain;  // -|field| - 1

        // In a block rather than by `assign`, which takes Icarus twice as long.
        always @* begin
            cells3[l*CELL_BITS +: CELL_BITS] = cell3;
            keys[l*KEY_BITS +: KEY_BITS]     = PAIR && filling ? sure & {KEY_BITS{unknown3}}
                                             : PAIR && holding ? plain & {KEY_BITS{value3}}
                                             : GREEDY ? plain : sweep;
            targets[l] = PAIR && filling ? unstable : !state3;  // an unknown neuron's margin is that of state -1
            novel[l]   = SYNCHRONOUS && unstable != swept3;
        end
    end endgenerate

    reg any_novel;
    always @(posedge clk) any_novel <= !forget && (any_novel || (scanning[3] && novel != {LANES{1'b0}}));
    assign repeats = SYNCHRONOUS && !any_novel;

    {{ name }}_search #(.LANES(LANES), .KEY_BITS(KEY_BITS), .SLOT_BITS(SLOT_BITS), .SLOW_KEYS(PAIR)) search (
        .clk(clk), .rst(rst), .forget(forget), .valid(scanning[3]), .last(ending[3]), .keys(keys), .targets(targets),
        .first_slot({ {SLOT_BITS-WORD_BITS{1'b0}}, word3} * LANES[SLOT_BITS-1:0]),
        .searched(searched), .best_key(best_key), .best_slot(best_slot), .best_target(best_target)
    );
endmodule
