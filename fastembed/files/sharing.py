"""Replacing a file that is still open or memory-mapped, which Windows allows only with care.

Windows replaces no such file. It does rename one, if all who opened it agreed to that.
"""

import errno
import os
import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes.wintypes import DWORD, HANDLE, LPCWSTR, LPVOID

    _READ, _WRITE, _SHARE_ALL, _EXISTING, _DELETE_ON_CLOSE = 2**31, 2**30, 7, 3, 2**26
    _create_file = ctypes.WinDLL("kernel32").CreateFileW
    _create_file.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _create_file.restype = ctypes.c_ssize_t

    def _descriptor(path: str, access: int, options: int = 0) -> int | None:
        handle = _create_file(path, access, _SHARE_ALL, None, _EXISTING, options, None)
        return None if handle == -1 else msvcrt.open_osfhandle(handle, os.O_NOINHERIT)

    def opener(path: str, flags: int) -> int:
        """For `open` with "rb" or "r+b": the file can be renamed while it is in use."""
        found = _descriptor(path, _READ | _WRITE if flags & os.O_RDWR else _READ)
        return os.open(path, flags) if found is None else found  # which raises the usual error

    def replace(draft: str, path: str) -> None:
        """Move a file in use aside first. The system deletes it once its last user has gone."""
        try:
            return os.replace(draft, path)
        except PermissionError:
            if not os.path.isfile(path):
                raise
        try:
            os.rename(path, old := f"{draft}.old")
        except PermissionError as error:
            reason = "Another program has this file open; close it there, or choose another name"
            raise PermissionError(errno.EACCES, reason, path) from error
        try:
            os.rename(draft, path)
        except BaseException:
            os.rename(old, path)
            raise
        if (doomed := _descriptor(old, _READ, _DELETE_ON_CLOSE)) is not None:
            os.close(doomed)

else:
    opener, replace = os.open, os.replace
