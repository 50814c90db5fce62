"""Tables as people save them, in and out: CSV, workbooks, Parquet and MATLAB files."""
