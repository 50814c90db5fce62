"""k-NN: an exact kernel, and four faster ones for 1-NN that defer to it on near ties."""
