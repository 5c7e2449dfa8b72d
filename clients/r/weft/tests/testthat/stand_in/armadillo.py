"""What weft meets of Armadillo: profiles, and one R session and last command for each login."""

import base64
import json
import uuid
from typing import Any

from grammar import BadScript, rewrite
from web import Request, Response, Route, StandIn

from session import EvaluationError, Session


def failure(status: int, message: str) -> Response:
    return Response({"status": status, "message": message}, status)


class Armadillo(StandIn):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.logins: dict[str, dict[str, Any]] = {}

    def routes(self) -> list[Route]:
        return [
            ("GET", "/ds-profiles", self.list_profiles),
            ("PUT", "/ds-profiles", self.save_profile),
            ("POST", "/select-profile", self.select_profile),
            ("GET", "/methods/(aggregate|assign)", self.list_methods),
            ("POST", "/execute", self.execute),
            ("GET", "/lastcommand", lambda request: Response(self.login(request)["command"])),
            ("GET", "/lastresult", lambda request: self.login(request)["result"] or Response(status=404)),
        ]

    def refusal(self, method: str, request: Request) -> Response | None:
        by_password = "Basic " + base64.b64encode(f"administrator:{self.state['secret']}".encode()).decode()
        is_known = request.headers["Cookie"] in self.logins
        if is_known or request.headers["Authorization"] in (by_password, f"Bearer {self.state['secret']}"):
            return None
        return failure(401, "wrong credentials")

    def login(self, request: Request) -> dict[str, Any]:
        return self.logins[request.headers.get("Cookie", "")]

    def list_profiles(self, _: Request) -> Response:
        return Response([{"name": name, **profile} for name, profile in self.state["profiles"].items()])

    def save_profile(self, request: Request) -> Response:
        profile = json.loads(request.body)
        self.state["profiles"][profile.pop("name")] = profile
        return Response(status=204)

    def select_profile(self, request: Request) -> Response:
        profile = self.state["profiles"][request.body]
        if "rock" not in profile.get("image", ""):
            return failure(500, "no connection to the R server")
        cookie = f"JSESSIONID={uuid.uuid4()}"
        self.logins[cookie] = {"profile": profile, "session": Session(profile["options"])}
        return Response(status=204, headers=[("Set-Cookie", f"{cookie}; Path=/")])

    def aggregates(self, request: Request) -> dict[str, str]:
        packages = [self.state["packages"].get(name, {}) for name in self.login(request)["profile"]["packageWhitelist"]]
        return {name: function for methods in packages for name, function in methods.items()}

    def list_methods(self, request: Request, method_type: str) -> Response:
        methods = self.aggregates(request) if method_type == "aggregate" else {}
        return Response([{"name": name, "function": function} for name, function in methods.items()])

    def execute(self, request: Request) -> Response:
        login = self.login(request)
        try:
            code = rewrite(request.body, self.aggregates(request))
        except BadScript as cause:
            return failure(400, f"'{request.body}' can't be parsed: {cause}")
        try:
            login["result"] = Response(login["session"].evaluate(code))
            login["command"] = {"status": "COMPLETED", "expression": code}
        except EvaluationError as cause:
            login["result"] = None
            # It passes on the body of Rock's response.
            message = f"400: {json.dumps({'message': str(cause)})}"
            login["command"] = {"status": "FAILED", "expression": code, "message": message}
        if request.query.get("async", "").lower() == "true":
            return Response(status=201)
        return login["result"] or Response(status=500)
