"""Timings and studies. See docs/performance.md."""
