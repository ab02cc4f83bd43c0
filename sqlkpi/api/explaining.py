"""`why`."""

from sqlkpi.api.opened import Opened


class Explaining(Opened):
    pass
