"""The operating system's common errors, in the user's language.

Each message is the error's `strerror`, so packages below this one use `_(error.strerror)`.
"""

import errno

from zhaiyao.i18n import N_, _, join_sentences

_REASONS = {
    errno.ENOENT: N_("No such file or directory"),
    errno.EACCES: N_("Permission denied"),
    errno.EPERM: N_("Operation not permitted"),
    errno.ENOSPC: N_("No space left on device"),
    errno.EDQUOT: N_("Disk quota exceeded"),
    errno.EISDIR: N_("Is a directory"),
    errno.ENOTDIR: N_("Not a directory"),
    errno.EEXIST: N_("File exists"),
    errno.EROFS: N_("Read-only file system"),
    errno.ENAMETOOLONG: N_("File name too long"),
    errno.EFBIG: N_("File too large"),
    errno.ELOOP: N_("Too many levels of symbolic links"),
    errno.EMFILE: N_("Too many open files"),
    errno.EINVAL: N_("Invalid argument"),
    errno.EIO: N_("Input/output error"),
    errno.EADDRINUSE: N_("Address already in use"),
    errno.EADDRNOTAVAIL: N_("Cannot assign requested address"),
    errno.ECONNREFUSED: N_("Connection refused"),
}


def os_reason(error: OSError) -> str:
    """Return `error.strerror`, translated if it is a common one."""
    return _(_REASONS.get(error.errno or 0, "")) or error.strerror or str(error)


def with_os_remedy(message: str, error: OSError) -> str:
    """Add any advice to a message. Windows denies access to a file that Excel has open."""
    if isinstance(error, PermissionError):
        return join_sentences(message, _("If another program has it open, close it."))
    return message
