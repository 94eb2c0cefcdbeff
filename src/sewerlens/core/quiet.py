"""Keeps libraries' warnings from the user, in the processes that SewerLens owns."""

import warnings


def ignore_image_warnings() -> None:
    """Pillow warns of odd metadata, and of sizes that are refused anyway.

    Filters belong to the whole process, and threads that set and restore them leave them set. So
    the decoder leaves them alone, and only the command and the server's stage call this.
    """
    warnings.filterwarnings("ignore", module=r"PIL\.")
