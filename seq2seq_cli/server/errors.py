"""Errors in OpenAI's format."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from seq2seq_cli.errors import UserError


@dataclass(eq=False)
class ApiError(Exception):
    status: int
    message: str
    param: str | None = None
    code: str | None = None
    headers: Mapping[str, str] | None = None

    def response(self) -> Response:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        error = {"message": self.message, "type": kind, "param": self.param, "code": self.code}
        return JSONResponse({"error": error}, self.status, self.headers)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, ApiError):
        return error.response()
    if isinstance(error, HTTPException):
        message = f"{error.detail}. Chats go to POST /v1/chat/completions."
        return ApiError(error.status_code, message, headers=error.headers).response()
    message = str(error) if isinstance(error, UserError) else "The bot could not answer."
    return ApiError(500, message).response()


# Only what falls through to Exception is raised again, and so shown to the owner as a traceback.
HANDLERS = dict.fromkeys((ApiError, HTTPException, UserError, Exception), _explain)
