"""`report`."""

from sqlkpi.api.opened import Opened


class Reporting(Opened):
    pass
