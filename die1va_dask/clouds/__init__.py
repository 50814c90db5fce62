"""Point clouds: readers, reconstruction and simulated scans."""
