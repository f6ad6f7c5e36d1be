"""The error that users see."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix, and is shown as it is."""


def first_line(error: BaseException) -> str:
    """A library's own reason, short enough to quote inside a message."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__
