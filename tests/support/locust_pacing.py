"""A further locustfile, which paces a run by its answers and not by the clock."""

import gevent
from locust import LoadTestShape, events, runners

runners.WORKER_REPORT_INTERVAL = 0.3
_answer_counts = {0}


@events.init.add_listener
def quit_once_every_worker_has_answers(environment, **_):
    answered = set()

    @events.worker_report.add_listener
    def note(client_id, data):
        if data["stats_total"]["num_requests"] and client_id not in answered:
            answered.add(client_id)
            if len(answered) == environment.parsed_options.processes:
                gevent.spawn(environment.runner.quit)


def run_time(shape):
    """A second passes at each look that finds new answers."""
    _answer_counts.add(shape.runner.stats.total.num_requests)
    return len(_answer_counts) - 1


LoadTestShape.get_run_time = run_time
