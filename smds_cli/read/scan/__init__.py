"""The kernels that find lines, and the fields in them."""
