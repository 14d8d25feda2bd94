"""C routines for each instruction set, and the inline pieces that the kernels are made of."""
