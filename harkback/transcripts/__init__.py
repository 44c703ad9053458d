"""Import other tools' chat files into a store.

`sources` finds the files, `formats` turns each one into conversations, and `importer` passes those
to `memory.transfer.sync`, which writes what is new.
"""
