"""The engine's door: a worker for each task, whose loop runs Hogwild SGD without the GIL.

Each file below holds one loop, and the class that turns its task's arrays into pointers. The steps
that the loops share are in _native/*.pxd, and their vector routines in _native/routines.h.
"""

include "_native/worker.pxi"
include "_native/windows.pxi"
include "_native/lines.pxi"
include "_native/cells.pxi"
include "_native/edges.pxi"
include "_native/choices.pxi"
include "_native/examples.pxi"
include "_native/encoding.pxi"
