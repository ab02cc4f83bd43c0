"""`segments`."""

from sqlkpi.api.opened import Opened


class Searching(Opened):
    pass
