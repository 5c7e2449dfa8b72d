"""A profile on Armadillo."""

from typing import Any

import requirements
from requirements import METHOD_TYPES, SHORT_CALL_BYTES, Method, Settings
from rest import Api, HttpError, Login, Refusal, tail


class Armadillo:
    def __init__(self, url: str, login: Login, name: str, image: str, host: str, port: int) -> None:
        authorization = f"Bearer {login.secret}" if login.user is None else f"Basic {login.encoded()}"
        self.api = Api(url, {"Authorization": authorization})
        self.name = name
        self.r_server = {"image": image, "host": host, "port": port}

    def set_up(self, settings: Settings) -> None:
        profiles = self.profiles()
        present = profiles.pop(self.name, {})
        check_r_server(self.r_server, profiles)
        packages = present.get("packageWhitelist", [])
        settings.check_may_remove([f"the methods of {package}" for package in packages if package != "weft"])
        options = {**present.get("options", {}), **settings.options()}
        # Armadillo can't disable a profile, but without its home the method refuses every call.
        closed = {option: value for option, value in options.items() if option != "weft.home"}
        with requirements.closing_on_failure(lambda: self.save(closed)):
            self.save(options)
            self.verify()

    def verify(self) -> None:
        profiles = self.profiles()
        if self.name not in profiles:
            raise Refusal("bad_request", f"Armadillo has no profile {self.name}")
        check_r_server(profiles.pop(self.name), profiles)
        self.api.send("POST", "/select-profile", body=self.name)
        requirements.check_inventory(self.methods())
        requirements.probe(self.aggregate, SHORT_CALL_BYTES)
        requirements.check_longest_call(self.aggregate)

    def profiles(self) -> dict[str, Any]:
        return {profile["name"]: profile for profile in self.api.json("GET", "/ds-profiles")}

    def save(self, options: dict[str, str]) -> None:
        profile = {"name": self.name, **self.r_server, "packageWhitelist": ["weft"], "options": options}
        # An update would replace the container with one that lacks the home's volume.
        self.api.send_json("PUT", "/ds-profiles", {**profile, "autoUpdate": False})

    def methods(self) -> list[Method]:
        return [
            Method(method_type, method["name"], method["function"])
            for method_type in METHOD_TYPES
            for method in self.api.json("GET", f"/methods/{method_type}")
        ]

    def aggregate(self, call: str) -> bytes:
        try:
            return self.api.send("POST", "/execute", body=call, accept="application/octet-stream")
        except HttpError as cause:
            if cause.status != 500:
                raise
            # That response has no body.
            message = self.api.json("GET", "/lastcommand").get("message")
            raise Refusal("unreachable", f"the call failed: {tail(str(message or cause))}") from None


def check_r_server(profile: dict[str, Any], others: dict[str, Any]) -> None:
    if "rock" not in (profile.get("image") or ""):
        raise Refusal("bad_request", 'the profile needs an image with "rock" in its name, or Armadillo can\'t call it')
    address = (profile["host"], profile["port"])
    requirements.check_server_is_not_shared(
        [name for name, other in others.items() if (other["host"], other["port"]) == address]
    )
