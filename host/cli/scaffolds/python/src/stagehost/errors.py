import json


class ToolError(Exception):
    """Why a tool failed. The host drops the call's writes and shows the message to the caller.

    `retryable` says that the same call may succeed later. `body` is what an agent is shown in place of the message.
    If the host is the source, `code` is "denied", "invalid", "too-large", "unavailable" or "failed".
    """

    def __init__(self, message: str, *, retryable: bool = False, body: object = None, code: str | None = None) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.body = body
        self.code = code

    def to_json(self) -> str:
        return json.dumps({"message": str(self), "retryable": self.retryable, "body": self.body}, default=str)
