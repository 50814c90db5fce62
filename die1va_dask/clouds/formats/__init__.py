"""The file formats of point clouds. Each reader gives chunks of points, in metres."""
