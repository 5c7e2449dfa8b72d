"""A profile on Opal."""

from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import requirements
from requirements import METHOD_TYPES, SHORT_CALL_BYTES, Method, Settings
from rest import Api, HttpError, Login, Refusal


class Opal:
    def __init__(self, url: str, login: Login, name: str) -> None:
        if login.user is None:
            credentials = {"X-Opal-Auth": login.secret}
        else:
            credentials = {"Authorization": f"X-Opal-Auth {login.encoded()}"}
        self.api = Api(url.rstrip("/") + "/ws", credentials)
        self.name = name
        self.path = f"/datashield/profile/{name}"

    def set_up(self, settings: Settings) -> None:
        self.check_r_server()
        self.check_package()
        settings.check_may_remove(requirements.other_methods(self.methods()))
        with requirements.closing_on_failure(self.disable):
            self.disable()
            self.api.send("PUT", f"{self.path}/_access")
            for method_type in METHOD_TYPES:
                self.api.send("DELETE", f"/datashield/env/{method_type}/methods", {"profile": self.name})
            self.api.send("PUT", "/datashield/package/weft/_publish", {"profile": self.name})
            for option, value in settings.options().items():
                self.api.send_json("POST", "/datashield/option", {"name": option, "value": value}, profile=self.name)
            # Only an enabled profile can be called.
            self.api.send("PUT", f"{self.path}/_enable")
            self.verify()

    def verify(self) -> None:
        self.check_r_server()
        requirements.check_inventory(self.methods())
        session = self.api.json("POST", "/datashield/sessions", profile=self.name)["id"]
        try:
            aggregate = partial(self.aggregate, session)
            self.check_log(session, end_of_call=requirements.probe(aggregate, SHORT_CALL_BYTES))
            requirements.check_longest_call(aggregate)
        finally:
            # Opal ends it anyway in time, and a failure here would hide the one that matters.
            with suppress(Refusal):
                self.api.send("DELETE", f"/datashield/session/{session}")

    def disable(self) -> None:
        self.api.send("DELETE", f"{self.path}/_enable")

    def check_r_server(self) -> None:
        profiles = {profile["name"]: profile for profile in self.api.json("GET", "/datashield/profiles")}
        if self.name not in profiles:
            raise Refusal("bad_request", f"Opal has no profile {self.name}; add an R server of that ROCK_CLUSTER")
        cluster = profiles.pop(self.name)["cluster"]
        requirements.check_server_is_not_shared(
            [name for name, profile in profiles.items() if profile["cluster"] == cluster and profile["enabled"]]
        )
        servers = self.api.json("GET", f"/service/r/cluster/{quote(cluster, safe='')}").get("servers", [])
        if len(servers) != 1:
            raise Refusal("not_allowed", f"a home is on one R server, and the cluster {cluster} has {len(servers)}")

    def check_package(self) -> None:
        try:
            self.api.json("GET", "/datashield/package/weft", profile=self.name)
        except HttpError as cause:
            if cause.status != 404:
                raise
            raise Refusal("bad_request", "the package weft is not on the profile's R server") from None

    def methods(self) -> list[Method]:
        return [
            Method(method_type, method["name"], function_of(method))
            for method_type in METHOD_TYPES
            for method in self.api.json("GET", f"/datashield/env/{method_type}/methods", profile=self.name)
        ]

    def aggregate(self, session: str, call: str) -> bytes:
        path = f"/datashield/session/{session}/aggregate"
        return self.api.send("POST", path, {}, call, "application/x-rscript", "application/octet-stream")

    def check_log(self, session: str, end_of_call: str) -> None:
        log = self.api.send("GET", "/system/log/datashield.log", {"all": "false"}).decode(errors="replace")
        if end_of_call in log:
            raise Refusal(
                "not_allowed",
                "Opal logs whole calls, so one study would erase everybody's audit trail; "
                "add opal-log.xml to its conf/logback.xml, and restart it",
            )
        if not any(session in line and "weft_step_ds" in line for line in log.splitlines()):
            raise Refusal("not_allowed", "datashield.log has no entry for the call, so its logging can't be verified")


def function_of(method: dict[str, Any]) -> str:
    return str(method.get("DataShield.RFunctionDataShieldMethodDto.method", {}).get("func", "a script"))
