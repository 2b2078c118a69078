"""Run one task under several presets, and compare their results and costs."""
