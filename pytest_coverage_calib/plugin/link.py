"""The dispatcher over an execnet channel: strict request and reply, as plain data."""

import traceback
from contextlib import suppress
from itertools import count
from typing import Any, Union, cast, get_args

from ..engine.plain import from_plain, to_plain
from ..engine.sharing.messages import Link, Request
from ..values import CalibError

_CLOSED = "closed"
_ANY_REQUEST = Union[*Request.__subclasses__()]  # type: ignore[valid-type]  # Made from the classes there are.


def serve(dispatcher: Link, channel: Any) -> None:
    """Answer in the channel's receiver thread."""

    def answer(message: Any) -> None:
        if message == _CLOSED:
            return
        number, request = message
        try:
            reply = "value", to_plain(dispatcher.ask(from_plain(request, _ANY_REQUEST)))
        except CalibError as error:
            reply = "mistake", str(error)
        except Exception:
            reply = "bug", traceback.format_exc()
        with suppress(OSError):  # The worker has died, which xdist will report.
            channel.send((number, *reply))

    channel.setcallback(answer, endmarker=_CLOSED)


class ChannelLink:
    def __init__(self, channel: Any) -> None:
        self._channel, self._numbers = channel, count()

    def ask[Answer](self, request: Request[Answer]) -> Answer:
        number, answered = next(self._numbers), None
        try:
            self._channel.send((number, to_plain(request)))
            # A signal may have cut an earlier call short, whose reply is then still on its way.
            while answered != number:
                answered, kind, value = self._channel.receive()
        except OSError, EOFError:
            raise KeyboardInterrupt("the controller is gone") from None
        if kind != "value":
            raise CalibError(value) if kind == "mistake" else RuntimeError(f"On the xdist controller:\n{value}")
        (answer_type,) = get_args(cast(Any, request).__orig_bases__[0])
        return cast(Answer, from_plain(value, answer_type))
