from remora.operation import Call
from tests.conftest import Caller

SHOP = "p-0123456789abcd"


def acting(app, person, by_agent=False, **context):
    caller = Caller(app, **context)
    caller.call = Call(app, by_agent, person)
    return caller


def member(app, name, **context):
    """A new person, who calls in this process. Their token is in `.token`."""
    caller = acting(app, name, **context)
    caller.token = Caller(app).add_person(name=name)["token"]
    return caller
