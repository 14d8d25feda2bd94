"""Counting references, in Cython because what Python code sees depends on its version."""

import gc
import weakref

import numpy as np


cdef extern from "Python.h":
    Py_ssize_t Py_REFCNT(object)


def is_private(holder, name):
    """Whether nothing but `holder` can reach the array, list or dict that it has under a name."""
    link = holder.get(name)
    while Py_REFCNT(link) == 2 and not weakref.getweakrefcount(link):  # its one owner, and `link`
        if type(link) is np.ndarray:
            if link.base is None:
                return link.flags.owndata
            link = link.base
        elif type(link).__name__ in ("memoryview", "managedbuffer"):
            link = gc.get_referents(link)[0]
        else:
            return type(link) in (bytes, bytearray, list, dict)
    return False
