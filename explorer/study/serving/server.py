"""The participant app: one address, plain forms, and no route to anything else.

All state is in the database, and every form names the step that it answers. So a reload, a second
tab, a double click or a restarted server can only show the participant where they are.
"""

import logging
import re
import secrets
from collections.abc import Mapping
from urllib.parse import parse_qsl, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from explorer.study.design.teaching import understood
from explorer.study.serving.answers import Answers, Participant, StorageError
from explorer.study.serving.journey import Screen, screens_for, step_after_check
from explorer.study.serving.prolific import ANONYMOUS, Arrival, read_link
from explorer.study.serving.screens import CONFIDENCE_LEVELS, Renderer
from explorer.study.study import Study

_MAX_FORM_BYTES = 2048
_VALID_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "form-action 'self'",
    "Referrer-Policy": "no-referrer",
}
_BAD_LINK = "The ID in this link is not valid. Please open the study again from your invitation."
_INCOMPLETE = "Please answer each question on this page."
_NOT_SAVED = (
    "This could not be saved, because the server's disk is full or failing. Your earlier answers "
    "are safe. Please tell the researcher, and try again in a moment."
)


class ParticipantApp:
    """The web app that participants use. `asgi` is what a server runs."""

    def __init__(self, study: Study) -> None:
        self._study, self._answers, self._renderer = study, Answers(study), Renderer(study)
        # Rendering checks the stimuli against their hashes, before anyone can connect.
        self._renderer.page("")
        self._answers.prepare()
        self.asgi = Starlette(routes=[Route("/", self._handle, methods=["GET", "POST"])])

    async def _handle(self, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                return Response("This form is too large.", 413)
        form = dict(parse_qsl(body.decode("latin-1"))) if request.method == "POST" else None
        response = await run_in_threadpool(self._respond, dict(request.query_params), form)
        response.headers.update(_HEADERS)
        return response

    def _respond(self, query: dict[str, str], form: Mapping[str, str] | None) -> Response:
        arrival = read_link(query)
        if (identity := arrival.identity) is None:
            return _redirect(query | {"id": f"{ANONYMOUS}{secrets.token_hex(8)}"})
        prolific = arrival.study, arrival.session
        if not all(_VALID_ID.fullmatch(text) for text in (identity, *filter(None, prolific))):
            return HTMLResponse(self._renderer.page("", _BAD_LINK), 400)

        person = None
        try:
            person = self._answers.find(identity)
            if form is None:
                return self._show(person, arrival)
            if person:
                if not self._submit(person, form):
                    return self._show(person, arrival, form, _INCOMPLETE, 422)
            elif form.get("consent") == "yes":
                self._answers.enrol(identity, *prolific, arrival.from_prolific)
            elif form.get("consent") == "no":
                declined = [Screen("declined")]
                body = self._renderer.screen(declined, from_prolific=arrival.from_prolific)
                return HTMLResponse(self._renderer.page(body))
        except StorageError as error:
            logging.getLogger(__name__).error("%s", error)
            if form is None:
                return HTMLResponse(self._renderer.page("", _NOT_SAVED), 507)
            return self._show(person, arrival, form, _NOT_SAVED, 507)
        return _redirect(query)

    def _submit(self, person: Participant, form: Mapping[str, str]) -> bool:
        """False if the form is incomplete. One for another step is ignored."""
        screens = screens_for(self._study, person.number, person.arm)
        screen = screens[person.step]
        if form.get("step") != str(person.step) or screen.kind in ("debrief", "dismissed"):
            return True
        answer, to = None, person.step + 1
        if screen.kind == "check":
            if (passed := understood(self._study.arm(person.arm), form)) is None:
                return False
            if passed:
                to = step_after_check(screens)
        elif screen.kind == "trial":
            candidates = {
                str(i): name for i, name in enumerate(self._study.items[screen.item].candidates)
            }
            levels = {str(level + 1) for level in range(len(CONFIDENCE_LEVELS))}
            if form.get("response") not in candidates or form.get("confidence") not in levels:
                return False
            answer = screen.item, candidates[form["response"]], int(form["confidence"])
        self._answers.advance(person.number, person.step, to, answer)
        return True

    def _show(
        self,
        person: Participant | None,
        arrival: Arrival,
        form: Mapping[str, str] | None = None,
        alert: str = "",
        status: int = 200,
    ) -> Response:
        if not person:
            body = self._renderer.screen([Screen("consent")])
            return HTMLResponse(self._renderer.page(body, alert), status)
        screens = screens_for(self._study, person.number, person.arm)
        if (screen := screens[person.step]).kind == "feedback":
            response = self._answers.response(person.number, screen.item)
            form = {"response": str(self._study.items[screen.item].candidates.index(response))}
        body = self._renderer.screen(screens, person.step, person.arm, form, arrival.from_prolific)
        return HTMLResponse(self._renderer.page(body, alert), status)


def _redirect(query: Mapping[str, str]) -> Response:
    """Relative, so that it works behind a proxy at any path."""
    return RedirectResponse(f"?{urlencode(query)}", 303)
