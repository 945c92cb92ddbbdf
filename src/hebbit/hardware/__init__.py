"""A memory as Verilog, C or CSV, with its size, speed and a check against Python."""
