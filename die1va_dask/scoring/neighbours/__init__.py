"""k-NN: an exact kernel, and three faster ones for 1-NN that defer to it on near ties."""
