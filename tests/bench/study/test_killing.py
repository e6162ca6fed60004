from perf.study import trial


def test_a_killed_server_loses_no_acknowledged_answer(gallery, tmp_path):
    """`trial` itself compares the database with what each simulated participant was told."""
    modules = trial(tmp_path, gallery, participants=5, size=4, methods=5, think=0)
    for _, people, at_kill in modules:
        assert 0 < at_kill < sum(len(person.acknowledged) for person in people)
        assert all(person.acknowledged[-1][1] == "finish" for person in people)
