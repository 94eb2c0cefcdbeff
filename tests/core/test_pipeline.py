import pytest
from hypothesis import given
from hypothesis import strategies as st

from sewerlens.core.pipeline import in_groups, in_order


@given(st.integers(0, 70), st.integers(1, 24), st.integers(1, 6))
def test_every_answer_comes_in_order_and_soon_after_its_job_is_taken(count, ahead, largest):
    taken, sizes = [], []

    def work(group):
        sizes.append(len(group))
        return [-job for job in group]

    jobs = (taken.append(job) or job for job in range(count))
    answers = [(one, len(taken)) for one in in_groups(work, jobs, ahead, largest)]
    assert answers == [(-job, min(job + ahead, count)) for job in range(count)]
    assert max(sizes, default=1) <= largest


def test_only_a_long_run_is_grouped():
    sizes = in_groups(lambda group: [len(group)] * len(group), range(26), 16, 4)
    assert list(sizes) == [1] * 16 + [4] * 8 + [1] * 2


def test_a_failure_comes_in_its_turn():
    answers = in_order(lambda job: 6 // job, [1, 2, 0, 3])
    assert [next(answers), next(answers)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(answers)
