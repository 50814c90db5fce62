"""Reading the variables of a MATLAB file safely."""
