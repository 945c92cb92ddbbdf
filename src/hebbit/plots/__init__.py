"""Figures and terminal pictures, made from result values. Only the figures load Matplotlib."""
