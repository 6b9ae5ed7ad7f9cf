"""Reads CSV, Excel, Parquet, JSON Lines and folders of documents, and writes tables.

Read `reading` first: it runs the three steps. `opening` finds the files and gives their bytes.
A reader for each format (`delimited`, `excel`, `typed`, `folders`) turns bytes into `Cells`, which
know their line. `columns` turns cells into typed columns, with `ways` to tell a file's decimal mark
and order of dates. `writing` goes the other way.
"""
