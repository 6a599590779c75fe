"""The dispatcher's methods over an execnet channel: strict request and reply, plain data only."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, cast

import pytest

from ..engine.dispatcher import Dispatcher
from ..values import CalibError

_CLOSED = "closed"


def serve(dispatcher: Dispatcher, channel: Any) -> None:
    """Answer in the channel's receiver thread."""

    def answer(request: Any) -> None:
        if request == _CLOSED:
            return
        number, method, arguments = request
        try:
            reply = "value", getattr(dispatcher, method)(*arguments)
        except CalibError as error:
            reply = "mistake", str(error)
        except Exception:
            reply = "bug", traceback.format_exc()
        with suppress(OSError):  # The worker has died, which xdist will report.
            channel.send((number, *reply))

    channel.setcallback(answer, endmarker=_CLOSED)


class _Remote:
    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._numbers = count()

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        number = next(self._numbers)
        try:
            self._channel.send((number, method, arguments))
            # A signal may have cut an earlier call short, whose reply is then still on its way.
            while (reply := self._channel.receive())[0] != number:
                pass
        except (OSError, EOFError):
            raise KeyboardInterrupt("the controller is gone") from None
        _, kind, value = reply
        if kind == "value":
            return value
        raise CalibError(value) if kind == "mistake" else RuntimeError(f"On the xdist controller:\n{value}")


def dispatcher_for(config: pytest.Config) -> Dispatcher:
    return cast(Dispatcher, _Remote(cast(Any, config).workerinput["calib_channel"]))
