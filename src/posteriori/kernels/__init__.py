"""Compiled loops and the threads that run them. Kernels check no bounds: callers do."""
