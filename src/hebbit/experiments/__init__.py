"""Measure, predict, sweep and design."""
