// Checks {{ name }}_top against Python's answers. Run it with rtl/ as the working folder; it prints PASS or stops with an error.
//
// 1. Each RAM file has its checksum. Answers alone would miss a wrong weight, as the memory mends that too.
// 2. Each cue in turn, at full speed, gives the right answer after the predicted number of clocks.
// 3. The first cues do so again back to back, with gaps, back-pressure, junk in the spare bits and resets.
module {{ name }}_tb;
    localparam integer VECTORS = {{ vectors }}, STRESSED = VECTORS < 16 ? VECTORS : 16;
    localparam integer CUE_BITS = {{ circuit.cue_bits }}, CUE_BYTES = {{ cue_bytes }}, ANSWER_BYTES = {{ answer_bytes }};

    reg [8*CUE_BYTES-1:0]    cues    [0:VECTORS-1];
    reg [8*ANSWER_BYTES-1:0] answers [0:VECTORS-1];
    reg [31:0]               cycles  [0:VECTORS-1];

    function [31:0] crc32(input [31:0] crc, input [7:0] data);
        integer k;
        begin
            crc32 = crc ^ {24'd0, data};
            for (k = 0; k < 8; k = k + 1) crc32 = (crc32 >> 1) ^ (crc32[0] ? 32'hedb88320 : 32'd0);
        end
    endfunction

{% for file in files %}
    reg [{{ 8 * file.bytes - 1 }}:0] {{ file.role }} [0:{{ file.words - 1 }}];
{% endfor %}
    reg [31:0] sum;
    integer    word, part;
    initial begin
{% for file in files %}
        $readmemh("{{ file.name }}", {{ file.role }});
        sum = ~32'd0;
        for (word = 0; word < {{ file.words }}; word = word + 1)
            for (part = 0; part < {{ file.bytes }}; part = part + 1) sum = crc32(sum, {{ file.role }}[word][8*part +: 8]);
        if (~sum !== 32'h{{ "%08x" % file.checksum }}) $fatal(1, "FAIL: {{ file.name }} is not as it was exported");

{% endfor %}
        $readmemh("../tb/{{ name }}_cues.hex", cues);
        $readmemh("../tb/{{ name }}_answers.hex", answers);
        $readmemh("../tb/{{ name }}_cycles.hex", cycles);
    end

    reg        clk = 1'b0, rst = 1'b1, s_valid = 1'b0, s_last = 1'b0, m_ready = 1'b0;
    reg  [7:0] s_data = 8'd0;
    wire       s_ready, m_valid, m_last;
    wire [7:0] m_data;
    initial forever #5 clk = !clk;

    {{ name }}_top dut (
        .clk(clk), .rst(rst),
        .s_axis_tdata(s_data), .s_axis_tvalid(s_valid), .s_axis_tready(s_ready), .s_axis_tlast(s_last),
        .m_axis_tdata(m_data), .m_axis_tvalid(m_valid), .m_axis_tready(m_ready), .m_axis_tlast(m_last)
    );

    // Recalls are numbered on through both rounds. `sent` and `taken` count bytes.
    integer    sent = 0, taken = 0, clocks = 0, until_reset = 0, resets = VECTORS - 1;
    reg [31:0] chance = 32'd1;
    reg [8:0]  offered = 9'd0;
    reg        stalled = 1'b0;

    wire [31:0] next_sent = sent + (s_valid && s_ready ? 1 : 0);
    wire [31:0] asking    = next_sent / CUE_BYTES;
    wire [31:0] answering = taken / ANSWER_BYTES;
    wire [31:0] vector    = answering % VECTORS;
    wire        stressed  = answering >= VECTORS;
    wire        ends      = taken % ANSWER_BYTES == ANSWER_BYTES - 1;
    wire [7:0]  expected  = answers[vector][8*(taken % ANSWER_BYTES) +: 8];
    wire [7:0]  spare     = next_sent % CUE_BYTES == CUE_BYTES - 1 ? 8'hff << CUE_BITS - 8 * (CUE_BYTES - 1) : 8'h00;

    always @(posedge clk) begin
        chance <= chance * 32'd1664525 + 32'd1013904223;
        rst    <= 1'b0;
        sent   <= next_sent;
        clocks <= sent == answering * CUE_BYTES && next_sent != sent ? 1 : clocks + 1;

        if (!s_valid || s_ready) begin
            s_valid <= stressed ? asking < VECTORS + STRESSED && (asking[0] || chance[31:29] == 3'd0)
                                : asking == answering;
            s_data  <= cues[asking % VECTORS][8*(next_sent % CUE_BYTES) +: 8] | (stressed ? spare : 8'h00);
            s_last  <= next_sent % CUE_BYTES == CUE_BYTES - 1;
        end
        m_ready <= !stressed || chance[28:26] == 3'd0;

        {stalled, offered} <= {m_valid && !m_ready, m_last, m_data};
        if (!rst) begin
            if (^{m_valid, s_ready} === 1'bx) $fatal(1, "FAIL: tvalid or tready is undefined");
            if (stalled && {m_valid, m_last, m_data} !== {1'b1, offered})
                $fatal(1, "FAIL: a byte changed before it was taken");
            if (clocks > cycles[vector] + 200 * (CUE_BYTES + ANSWER_BYTES))
                $fatal(1, "FAIL: cue %0d got no answer", vector);
        end
        if (m_valid && m_ready) begin
            if (sent < (answering + 1) * CUE_BYTES) $fatal(1, "FAIL: an answer came before its cue");
            if ({m_last, m_data} !== {ends, expected})
                $fatal(1, "FAIL: cue %0d, byte %0d is %h with tlast %b, not %h",
                       vector, taken % ANSWER_BYTES, m_data, m_last, expected);
            if (ends && !stressed && clocks != cycles[vector])
                $fatal(1, "FAIL: cue %0d took %0d clocks, not %0d", vector, clocks, cycles[vector]);
            if (ends) clocks <= 0;
            taken <= taken + 1;
        end

        // Every third stressed recall is cut off once by a reset, at a random clock, and then starts again.
        if (stressed && resets < answering) begin
            resets      <= resets + 3;
            until_reset <= 1 + (chance >> 8) % cycles[vector];
        end else if (until_reset > 0) begin
            until_reset <= until_reset - 1;
            if (until_reset == 1) rst <= 1'b1;
        end
        if (rst) begin
            {s_valid, stalled} <= 2'b00;
            sent   <= answering * CUE_BYTES;
            taken  <= answering * ANSWER_BYTES;
            clocks <= 0;
        end

        if (answering == VECTORS + STRESSED) begin
            $display("PASS: %0d cues give Python's answers in the predicted clocks", VECTORS);
            $finish;
        end
    end
endmodule
