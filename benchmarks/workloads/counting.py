"""Every way of testing counts its fits in the same way: one byte each, in the file that FITS names."""

import os

_LOG = os.open(os.environ.get("FITS", os.devnull), os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def count_fit():
    os.write(_LOG, b".")
