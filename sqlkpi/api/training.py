"""`train`."""

from sqlkpi.api.opened import Opened


class Training(Opened):
    pass
