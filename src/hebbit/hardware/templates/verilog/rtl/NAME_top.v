// An associative memory with AXI-Stream ports, exported by hebbit {{ version }}.
//
// Send a cue of {{ cue_bytes }} bytes and take an answer of {{ answer_bytes }}. Bit i of a pattern is bit i % 8 of byte i / 8, and 1 is +1.
// The answer's spare bits are 0 and the cue's are ignored. A cue ends at its full length or at tlast,
// whichever is first; the bits that a short cue lacks are 0. One clock of rst drops all work in progress.
module {{ name }}_top #(
{% for file in files %}
    parameter {{ file.role | upper }}_FILE = "{{ file.name }}"{{ "," if not loop.last }}
{% endfor %}
) (
    input  wire       clk,
    input  wire       rst,
    input  wire [7:0] s_axis_tdata,
    input  wire       s_axis_tvalid,
    output wire       s_axis_tready,
    input  wire       s_axis_tlast,
    output reg  [7:0] m_axis_tdata,
    output wire       m_axis_tvalid,
    input  wire       m_axis_tready,
    output reg        m_axis_tlast
);
    reg  [7:0] cue_byte;
    reg  [2:0] cue_count, answer_count;
    reg        cue_valid, cue_ended, answer_full;
    wire       listening, cue_ready, cue_last, answer_bit, answer_valid, answer_last;

    assign s_axis_tready = listening && !cue_valid && !rst;
    assign m_axis_tvalid = answer_full && !rst;

    always @(posedge clk) begin
        if (!cue_valid) begin
            cue_byte  <= s_axis_tdata;
            cue_ended <= s_axis_tlast;
            cue_valid <= s_axis_tvalid && listening;
            cue_count <= 3'd0;
        end else if (cue_ready) begin
            cue_byte  <= cue_byte >> 1;
            cue_count <= cue_count + 3'd1;
            cue_valid <= !cue_last && (cue_count != 3'd7 || cue_ended);
        end
        if (rst) cue_valid <= 1'b0;
    end

    always @(posedge clk) begin
        if (answer_full) begin
            answer_full  <= !m_axis_tready;
            m_axis_tlast <= m_axis_tlast && !m_axis_tready;
        end else if (answer_valid || m_axis_tlast) begin  // zeros fill up the last byte
            m_axis_tdata <= {answer_bit && !m_axis_tlast, m_axis_tdata[7:1]};
            m_axis_tlast <= m_axis_tlast || answer_last;
            answer_count <= answer_count + 3'd1;
            answer_full  <= answer_count == 3'd7;
        end
        if (rst) {answer_full, m_axis_tlast, answer_count} <= 5'd0;
    end

    // These values belong with the .hex files. To change one, export again.
    {{ name }}_core #(
{% for parameter, value in parameters.items() %}
        .{{ parameter }}({{ value }}),
{% endfor %}
{% for file in files %}
        .{{ file.role | upper }}_FILE({{ file.role | upper }}_FILE){{ "," if not loop.last }}
{% endfor %}
    ) core (
        .clk(clk), .rst(rst), .listening(listening),
        .cue_bit(cue_byte[0]), .cue_valid(cue_valid), .cue_ready(cue_ready), .cue_last(cue_last),
        .answer_bit(answer_bit), .answer_valid(answer_valid), .answer_last(answer_last),
        .answer_ready(!answer_full && !m_axis_tlast)
    );
endmodule
