"""Numeric kernels: arrays in, arrays out, one body for the CPU and for CUDA."""
