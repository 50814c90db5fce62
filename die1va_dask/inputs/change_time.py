"""When a file last changed in any way. Unlike its modification time, a copy does not keep this."""

import os
import sys
from pathlib import Path

if sys.platform != "win32":

    def change_time(file: Path, status: os.stat_result) -> int:
        return status.st_ctime_ns

else:
    import ctypes
    from ctypes.wintypes import DWORD, HANDLE, LARGE_INTEGER, LPCWSTR, LPVOID

    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FILE_BASIC_INFO = 0x80, 7, 3, 0
    _NO_HANDLE = HANDLE(-1).value

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.argtypes = LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE
    _kernel.CreateFileW.restype = HANDLE
    _kernel.GetFileInformationByHandleEx.argtypes = HANDLE, ctypes.c_int, LPVOID, DWORD
    _kernel.CloseHandle.argtypes = (HANDLE,)

    class _BasicInfo(ctypes.Structure):
        _fields_ = (
            *((name, LARGE_INTEGER) for name in ("created", "accessed", "written", "changed")),
            ("attributes", DWORD),
        )

    def change_time(file: Path, status: os.stat_result) -> int:
        """Windows' `st_ctime` is when the file was made, so ask the system. 0 if it cannot say."""
        info = _BasicInfo()
        handle = _kernel.CreateFileW(
            str(file), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None
        )
        if handle != _NO_HANDLE:
            _kernel.GetFileInformationByHandleEx(
                handle, _FILE_BASIC_INFO, ctypes.byref(info), ctypes.sizeof(info)
            )
            _kernel.CloseHandle(handle)
        return info.changed
