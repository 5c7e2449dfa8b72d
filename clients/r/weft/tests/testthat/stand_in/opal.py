"""What weft meets of Opal: profiles, sessions, commands and the audit log."""

import base64
import json
import re
import uuid
from typing import Any
from xml.etree import ElementTree

from grammar import BadScript, rewrite
from web import Request, Response, Route, StandIn

from session import EvaluationError, Session

XSRF_TOKEN = str(uuid.uuid4())
LOGIN_COOKIE = f"opalsid={uuid.uuid4()}"


def failure(status: int, message: str) -> Response:
    return Response({"code": status, "status": "Error", "arguments": [message]}, status)


class Opal(StandIn):
    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.sessions: dict[str, tuple[dict[str, Any], Session]] = {}
        self.commands: dict[str, dict[str, Any]] = {}
        self.entries: list[str] = []

    def routes(self) -> list[Route]:
        session = "/ws/datashield/session/([^/]+)"
        return [
            ("GET", "/ws/system/subject-profile/_current", lambda _: Response({"principal": "administrator"})),
            ("GET", "/ws/system/log/datashield.log", lambda _: Response("\n".join(self.entries))),
            ("GET", "/ws/service/r/cluster/[^/]+", lambda _: Response({"servers": [{}] * self.state["r_servers"]})),
            ("GET", "/ws/datashield/profiles", self.list_profiles),
            ("PUT", "/ws/datashield/profile/([^/]+)/_access", lambda _, name: self.set(name, restrictedAccess=True)),
            ("PUT", "/ws/datashield/profile/([^/]+)/_enable", lambda _, name: self.set(name, enabled=True)),
            ("DELETE", "/ws/datashield/profile/([^/]+)/_enable", lambda _, name: self.set(name, enabled=False)),
            ("GET", "/ws/datashield/env/(aggregate|assign)/methods", self.list_methods),
            ("DELETE", "/ws/datashield/env/(aggregate|assign)/methods", self.remove_methods),
            ("GET", "/ws/datashield/package/([^/]+)", self.find_package),
            ("PUT", "/ws/datashield/package/([^/]+)/_publish", self.publish),
            ("POST", "/ws/datashield/option", self.set_option),
            ("POST", "/ws/datashield/sessions", self.open_session),
            ("DELETE", session, self.close_session),
            ("POST", session + "/aggregate", self.aggregate),
            ("GET", session + "/command/([^/]+)", self.poll),
            ("GET", session + "/command/([^/]+)/result", self.fetch),
        ]

    def respond(self, method: str, path: str, request: Request) -> Response:
        response = super().respond(method, path, request)
        response.headers.append(("X-Opal-Version", "5.7.4"))
        if response.status != 401:
            cookies = (LOGIN_COOKIE, f"XSRF-TOKEN={XSRF_TOKEN}")
            response.headers += [("Set-Cookie", f"{cookie}; Path=/") for cookie in cookies]
        return response

    def refusal(self, method: str, request: Request) -> Response | None:
        by_password = "X-Opal-Auth " + base64.b64encode(f"administrator:{self.state['secret']}".encode()).decode()
        has_token = request.headers["X-Opal-Auth"] == self.state["secret"]
        is_known = LOGIN_COOKIE in request.headers.get("Cookie", "")
        if not (is_known or has_token or request.headers["Authorization"] == by_password):
            return failure(401, "wrong credentials")
        if method != "GET" and is_known and request.headers["X-XSRF-TOKEN"] != XSRF_TOKEN:
            return failure(403, "the XSRF token is missing")
        return None

    def profile(self, request: Request) -> Any:
        return self.state["profiles"][request.query["profile"]]

    def list_profiles(self, _: Request) -> Response:
        shown = ("cluster", "enabled", "restrictedAccess")
        profiles = self.state["profiles"].items()
        return Response([{"name": name, **{key: profile[key] for key in shown}} for name, profile in profiles])

    def set(self, name: str, **fields: object) -> Response:
        self.state["profiles"][name].update(fields)
        return Response()

    def list_methods(self, request: Request, method_type: str) -> Response:
        def described(name: str, value: str) -> dict[str, object]:
            if value.startswith("function"):
                return {"name": name, "DataShield.RScriptDataShieldMethodDto.method": {"script": value}}
            return {"name": name, "DataShield.RFunctionDataShieldMethodDto.method": {"func": value}}

        return Response([described(*method) for method in self.profile(request)[method_type].items()])

    def remove_methods(self, request: Request, method_type: str) -> Response:
        self.profile(request)[method_type] = {}
        return Response()

    def find_package(self, _: Request, package: str) -> Response:
        return Response([{"name": package}]) if package in self.state["packages"] else failure(404, package)

    def publish(self, request: Request, package: str) -> Response:
        self.profile(request)["aggregate"].update(self.state["packages"][package])
        return Response()

    def set_option(self, request: Request) -> Response:
        option = json.loads(request.body)
        self.profile(request)["options"][option["name"]] = option["value"]
        return Response()

    def open_session(self, request: Request) -> Response:
        profile = self.profile(request)
        if not profile["enabled"]:
            return failure(400, "the profile is not enabled")
        options = {
            name: value if value.isdigit() else "'" + value.strip("'") + "'"
            for name, value in profile["options"].items()
        }
        session = str(uuid.uuid4())
        self.sessions[session] = (profile, Session(options))
        return Response({"id": session, "state": "RUNNING"}, 201)

    def close_session(self, _: Request, session: str) -> Response:
        self.sessions.pop(session)[1].close()
        return Response()

    def aggregate(self, request: Request, session: str) -> Response:
        profile, r_session = self.sessions[session]
        try:
            code = rewrite(request.body, profile["aggregate"])
        except BadScript as cause:
            return failure(400, str(cause))
        self.log(session, message=f"parsed '{code}'", ds_script_in=request.body, ds_script_out=code)
        command: dict[str, Any] = {"script": request.body, "polls": 0}
        try:
            command["result"] = r_session.evaluate(code)
        except EvaluationError as cause:
            command["error"] = str(cause)
        self.log(session, message=f"evaluated '{code}'", ds_eval=code)
        if request.query.get("async") != "true":
            return failure(400, command["error"]) if "error" in command else Response(command["result"])
        name = str(uuid.uuid4())
        self.commands[name] = command
        return Response(name)

    def poll(self, request: Request, session: str, name: str) -> Response:
        command = self.commands[name]
        command["polls"] += 1
        status = "FAILED" if "error" in command else "COMPLETED"
        # A client must look more than once.
        if command["polls"] == 1 and request.query.get("wait") != "true":
            status = "IN_PROGRESS"
        return Response({"status": status, "script": command["script"], "error": command.get("error")})

    def fetch(self, _: Request, session: str, name: str) -> Response:
        result = self.commands.pop(name)["result"]
        self.state["replies"] += 1
        return failure(502, "the reply was lost") if self.state["replies"] in self.state["lost"] else Response(result)

    def log(self, session: str, **fields: str) -> None:
        """`log_settings` is the XML in the encoder of the log's appender, or null if the log goes elsewhere."""
        if self.state["log_settings"] is None:
            return
        for mask in ElementTree.fromstring(f"<encoder>{self.state['log_settings']}</encoder>").iter("valueMask"):
            pattern = mask.findtext("value", "")
            replacement = re.sub(r"\$([0-9])", r"\\g<\1>", mask.findtext("mask", ""))
            fields = {name: re.sub(pattern, replacement, value) for name, value in fields.items()}
        self.entries.append(json.dumps({"ds_id": session, **fields}))
