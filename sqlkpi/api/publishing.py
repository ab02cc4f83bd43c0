"""`publish`."""

from sqlkpi.api.opened import Opened


class Publishing(Opened):
    pass
