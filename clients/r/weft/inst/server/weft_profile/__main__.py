"""Sets up a DataSHIELD profile that has weft's method and no other, and verifies it."""

import argparse
import getpass
import os
import re
import sys

from armadillo import Armadillo
from opal import Opal
from requirements import Settings
from rest import Login, Refusal

# Both servers paste an option into R code without escaping it, so only these characters are safe.
HOME = r"/[A-Za-z0-9_./-]+"
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
# What may stand in a request's first line or in a header.
PRINTABLE = r"[!-~]+"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="weft_profile",
        description=__doc__,
        epilog="It logs in with the token in WEFT_SERVER_TOKEN, or as --user with WEFT_SERVER_PASSWORD or a prompt.",
    )
    parser.add_argument("server", choices=["opal", "armadillo"])
    parser.add_argument("url")
    parser.add_argument("--user", help="an administrator of the server")
    parser.add_argument("--profile", default="weft", help="default: %(default)s")
    parser.add_argument("--check", action="store_true", help="verify the profile, and change nothing")
    parser.add_argument("--remove-methods", action="store_true", help="remove the other methods that the profile has")
    parser.add_argument("--home", default="/var/lib/weft/home", help="on the R server; default: %(default)s")
    parser.add_argument("--caller", help="the name in the site's log; default: opal or armadillo")
    parser.add_argument("--host", default="rock-weft", help="Armadillo's way to the R server; default: %(default)s")
    parser.add_argument("--port", type=int, default=8085, help="its port; default: %(default)s")
    parser.add_argument("--image", default="rock-weft", help="its image; default: %(default)s")
    return parser.parse_args()


def checked(value: str, option: str, pattern: str) -> str:
    if not re.fullmatch(pattern, value):
        raise Refusal("bad_request", f"{option} must match {pattern}, and {value!r} doesn't")
    return value


def read_login(user: str | None) -> Login:
    if user is not None:
        try:
            return Login(user, os.environ.get("WEFT_SERVER_PASSWORD") or getpass.getpass(f"Password of {user}: "))
        except EOFError:
            raise Refusal("bad_request", "no password was typed, and WEFT_SERVER_PASSWORD has none") from None
    token = os.environ.get("WEFT_SERVER_TOKEN", "").strip()
    if not re.fullmatch(PRINTABLE, token):
        raise Refusal("bad_request", "give --user, or an administrator's token in WEFT_SERVER_TOKEN")
    return Login(None, token)


def run(arguments: argparse.Namespace) -> None:
    name = checked(arguments.profile, "--profile", NAME)
    if name == "default":
        raise Refusal("bad_request", "everybody gets the profile `default`; give weft one of its own")
    settings = Settings(
        home=checked(arguments.home, "--home", HOME),
        caller=checked(arguments.caller or arguments.server, "--caller", NAME),
        remove_methods=arguments.remove_methods,
    )
    url = checked(arguments.url, "the URL", PRINTABLE)
    login = read_login(arguments.user)
    server: Opal | Armadillo
    if arguments.server == "opal":
        server = Opal(url, login, name)
    else:
        server = Armadillo(url, login, name, arguments.image, arguments.host, arguments.port)
    if arguments.check:
        server.verify()
    else:
        server.set_up(settings)
    print(f"The profile {name} has weft_step_ds and no other method, and the site answers.")


if __name__ == "__main__":
    try:
        run(parse_arguments())
    except Refusal as refusal:
        sys.exit(f"weft_profile: {refusal}")
