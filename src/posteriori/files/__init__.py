"""Reads tables and folders of documents from files, and writes tables.

Read `reading` first: it runs the three steps. `opening` finds the files and gives their bytes.
`formats` hands each file to the reader of its format (`delimited`, `excel`, `typed`, `labelled`,
`arff`, `libsvm`, `folders`), which turns bytes into `Cells` that know their line. `columns` turns
cells into typed columns, with `ways` to tell a file's decimal mark and order of dates. `writing`
goes the other way. For a table with a row for each gene, `sample_table` takes the place of
`formats`: it joins what `transposed` and `sample_sheet` read.
"""
