"""The list of strategies, the ranking, and long searches."""

import signal
import subprocess
import sys
import threading
from fractions import Fraction
from itertools import pairwise

import pytest
from flint import fmpq

import lyapcert
from lyapcert.checker.proof import Claim, Proof
from lyapcert.sdp.dense import interruptibly
from lyapcert.search import driver
from lyapcert.search.ranking import Merit
from lyapcert.search.strategy import Strategy


def test_merit_ranks_a_vanishing_bound_then_the_decay_then_the_rate():
    ranked = [
        Merit(),
        Merit.of_decay("exponential", 9.0, to_zero=False),
        Merit.of_decay("polynomial", 1.0, to_zero=True),
        Merit.of_decay("polynomial", 2.0, to_zero=True),
        Merit.of_decay("stretched", 9.0, to_zero=True, stretch=0.5),
        Merit.of_decay("exponential", 0.1, to_zero=True),
        Merit.of_decay("finite_time", 0.0, to_zero=True),
    ]
    assert all(worse < better for worse, better in pairwise(ranked))


def test_a_new_strategy_is_one_class_and_the_checker_refuses_its_false_proposal(monkeypatch):
    class Guess(Strategy):
        """V = |x - x*|^2, first at a rate that is too high."""

        def propose(self):
            [name] = [name for name in self.system.facts if "monoton" in name]
            for rate in (fmpq(5), fmpq(2)):
                yield Proof(self.system.measure, fmpq(1), rate, decrease={name: fmpq(2)}), Claim("exponential", rate)

    monkeypatch.setattr(driver, "STRATEGIES", [Guess])
    assert lyapcert.certify("x' = -A(x)", "A: strongly_monotone(1)").rate_exact == "2"


def test_the_default_solver_loads_neither_scipy_nor_clarabel():
    program = "import lyapcert, sys; str(lyapcert.certify('heavy-ball')); print({'scipy', 'clarabel'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def test_a_search_that_would_not_fit_is_refused_with_the_memory_that_would():
    with pytest.raises(lyapcert.ProblemError, match=r"GB\nThe largest memory that fits is 1\d\."):
        lyapcert.certify("extragradient", memory=20)


def test_a_long_search_reports_its_progress_and_can_be_stopped_there():
    def stop_at_first_rate(text):
        if "the rate is at least" in text:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lyapcert.certify("davis-yin", memory=3, progress=stop_at_first_rate)


def test_ctrl_c_does_not_wait_for_a_long_call():
    released = threading.Event()

    def long_call():
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(60)

    with pytest.raises(KeyboardInterrupt):
        interruptibly(long_call)
    released.set()


def test_ten_gradients_in_a_step_contract_as_ten_steps_do():
    steps = "; ".join(f"y{i + 1}[k] = y{i}[k] - grad f(y{i}[k])/30" for i in range(9))
    dynamics = f"y0[k] = x[k] - grad f(x[k])/30; {steps}; x[k+1] = y9[k]"
    result = lyapcert.certify(dynamics, "f: strongly_convex(1), smooth(30)", measure="|x - x*|^2")
    assert Fraction(result.rate_exact) == 1 - Fraction(29, 30) ** 20
