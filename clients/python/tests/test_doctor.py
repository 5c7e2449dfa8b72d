import weft
from support import spent


def problems(diagnosis):
    found = [finding for finding in diagnosis["findings"] if finding["status"] == "problem"]
    assert diagnosis["healthy"] == (not found)
    return [(finding["site"], finding["check"]) for finding in found]


def test_the_doctor_checks_a_home_and_each_kind_of_connection_and_a_problem_is_no_exception(fresh):
    charter, homes = fresh
    clinic = homes["clinic"]
    consortium = weft.connect(charter, homes | {"clinic": clinic.step})
    assert problems(clinic.doctor()) == problems(consortium.doctor()) == []
    clinic.pause()
    assert problems(clinic.doctor()) == [(None, "serving")]
    assert problems(consortium.doctor()) == [("clinic", "connection")]
    assert spent(homes) == [0, 0]
