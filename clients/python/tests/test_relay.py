"""The kinds of site, and how Python shows what the binary's relay reports."""

import json
import os
import shlex
import signal
import threading

import pytest
import weft
from support import POOLED, count

OVERLAP = {"sites": ["clinic", "insurer"], "estimate": 5, "low": 0, "high": 9}
DONE = json.dumps({"status": "done", "result": {"overlaps": [OVERLAP]}})


def failure(code, message="as the test says"):
    return json.dumps({"error": {"code": code, "message": message}})


def with_clinic(shared, clinic):
    return count(shared[0], shared[1] | {"clinic": clinic})


def test_a_site_may_be_a_shell_command_a_program_or_the_default_home(shared, binary, monkeypatch):
    charter, homes = shared
    step = shlex.join([str(binary), "step", "--home", str(homes["clinic"].path)])
    once = "echo Hello; printf 'Welcome> '; head -n 1 | " + step
    stream = [binary, "step", "--stream", "--home", homes["insurer"].path]
    assert count(charter, {"clinic": once, "insurer": stream}) == len(POOLED)
    monkeypatch.setenv("WEFT_HOME", str(homes["clinic"].path))
    assert count(charter, {"clinic": weft.Home(), "insurer": homes["insurer"].path}) == len(POOLED)


@pytest.mark.parametrize("sites", [{"clinic": 7}, {"clinic": []}, {"clinic": b"ssh"}, {"clinic=true;": "ssh"}, {}])
def test_what_is_no_site_is_refused(shared, sites):
    with pytest.raises(weft.BadRequest):
        count(shared[0], sites)


def test_callables_work_side_by_side_and_may_give_text(shared):
    charter, homes = shared
    together = threading.Barrier(2)

    def site(home):
        def exchange(request):
            if json.loads(request)["turn"] == 0:
                together.wait(timeout=60)
            return json.dumps(json.loads(home.step(request)), indent=1, sort_keys=True)

        return exchange

    assert count(charter, {name: site(home) for name, home in homes.items()}) == len(POOLED)


def test_an_os_error_is_no_response(shared):
    requests = []

    def unplugged(request):
        requests.append(request)
        if len(requests) > 1:
            raise ConnectionResetError("the line dropped")

    with pytest.raises(weft.Unreachable, match="^clinic: .*the line dropped") as caught:
        with_clinic(shared, unplugged)
    assert isinstance(caught.value.__cause__, ConnectionResetError)
    assert requests == [requests[0]] * 6


def test_any_other_exception_ends_the_run(shared):
    with pytest.raises(ZeroDivisionError):
        with_clinic(shared, lambda request: 1 / 0)


@pytest.mark.parametrize("code, kind", [("budget_exhausted", weft.BudgetExhausted), ("a_newer_code", weft.WeftError)])
def test_an_error_has_its_class_its_code_and_its_site(shared, code, kind):
    with pytest.raises(kind) as caught:
        with_clinic(shared, lambda request: failure(code, "\x1b[2J"))
    assert (type(caught.value), caught.value.code, caught.value.site) == (kind, code, "clinic")
    assert str(caught.value) == "clinic: \\u001b[2J"


def test_a_stall_has_its_own_class(shared):
    with pytest.raises(weft.Stalled):
        count(shared[0], dict.fromkeys(shared[1], lambda request: '{"status": "running"}'))


def test_a_command_that_cannot_start_is_named(shared, tmp_path):
    with pytest.raises(weft.NoResponse, match="clinic: .*absent-program"):
        with_clinic(shared, [tmp_path / "absent-program"])


def test_a_logins_words_and_its_silence_are_shown(shared, binary, capsys, monkeypatch):
    options = weft.sites.Sites.options
    monkeypatch.setattr(weft.sites.Sites, "options", lambda sites: options(sites) | {"patience": 0.2})
    step = shlex.join([str(binary), "step", "--stream", "--home", str(shared[1]["clinic"].path)])
    with pytest.warns(UserWarning) as warned:
        assert with_clinic(shared, rf"printf 'Touch \033your key\r\n' >&2; sleep 1; {step}") == len(POOLED)
    assert any("Still waiting for clinic" in str(warning.message) for warning in warned)
    assert capsys.readouterr().err == "Touch \\u001byour key\n"


def test_an_interrupt_ends_a_silent_site(shared, tmp_path):
    os.mkfifo(tmp_path / "pid")
    pids = []

    def interrupt(request):
        pids.append(int((tmp_path / "pid").read_text()))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return failure("busy")

    silent = ["sh", "-c", 'read -r request; echo $$ > "$0"; exec sleep 600', tmp_path / "pid"]
    # A shell that starts the tests in the background has them ignore this signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            count(shared[0], {"clinic": silent, "insurer": interrupt})
    finally:
        signal.signal(signal.SIGINT, before)
    with pytest.raises(ProcessLookupError):
        os.kill(pids[0], 0)


def test_a_run_that_was_interrupted_goes_on_where_it_stopped(fresh, capsys):
    turns = []

    def interrupted_once(request):
        turns.append(json.loads(request)["turn"])
        if turns == [0, 1, 2, 3, 4]:
            raise KeyboardInterrupt
        return fresh[1]["clinic"].step(request)

    with pytest.raises(KeyboardInterrupt):
        with_clinic(fresh, interrupted_once)
    assert with_clinic(fresh, interrupted_once) == len(POOLED)
    assert capsys.readouterr().err == "Going on from round 4 of an earlier run.\n"
    # This 0 is the check that the site has the same data.
    assert turns[5:8] == [0, 4, 5]


def test_a_callable_that_hangs_is_called_again(shared, monkeypatch):
    monkeypatch.setenv("WEFT_TURN_LIMIT", "2")
    turns = []
    run_has_ended = threading.Event()

    def hangs_once(request):
        turns.append(json.loads(request)["turn"])
        if turns == [0, 1]:
            run_has_ended.wait()
        return '{"status": "running", "progress": {"stage": "", "done": 0, "total": 1}}' if turns == [0] else DONE

    try:
        linked = weft.connect(shared[0], {"clinic": hangs_once, "insurer": lambda request: DONE}).link(progress=False)
    finally:
        run_has_ended.set()
    assert linked["estimate"].item() == 5 and turns == [0, 1, 1]
