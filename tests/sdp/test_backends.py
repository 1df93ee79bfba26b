"""Each solver of semidefinite programs, against eigenvalues and against the others."""

import numpy as np
import pytest
import scs

import lyapcert
from lyapcert.sdp.backends import backend
from lyapcert.sdp.cone import cone_of
from lyapcert.sdp.conic import Conic

SOLVERS = ["path", "clarabel", "scs", "cvxpy:CLARABEL", "cvxpy:SCS"]
DENSE = np.array([[4.0, 1.0, -2.0], [1.0, 3.0, 0.5], [-2.0, 0.5, 7.0]])


def least_eigenvalue_of_dense():
    cone = cone_of(0, (3,))
    return Conic(np.array([-1.0]), -cone.identity[None], cone.packed(np.zeros(0), DENSE[None]), cone)


def definite(random, cone):
    factors = random.normal(size=cone.place.shape)
    return cone.packed(random.random(cone.signs), factors @ factors.mT) + 0.1 * cone.identity


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_solver_finds_the_least_eigenvalue_and_its_vector(solver):
    """The triangle's order differs between solvers from size 3 on."""
    problem = least_eigenvalue_of_dense()
    values, vectors = np.linalg.eigh(DENSE)
    found = backend(solver).solve(problem)
    assert found.point[0] == pytest.approx(values[0], abs=1e-7)
    assert problem.cone.blocks(found.dual)[0] == pytest.approx(np.outer(vectors[:, 0], vectors[:, 0]), abs=1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_the_default_solver_meets_the_conditions_of_optimality_and_agrees_with_clarabel(seed):
    """Blocks of unequal sizes, and also none. Both sides have an interior point by construction."""
    random = np.random.default_rng(seed)
    cone = cone_of(int(random.integers(2, 6)), tuple(random.integers(2, 7, seed % 4).tolist()))
    matrix = random.normal(size=(random.integers(1, cone.length), cone.length))
    problem = Conic(matrix @ definite(random, cone), matrix, definite(random, cone), cone)
    point, dual = backend().solve(problem)
    slack, least = problem.offset + point @ matrix, problem.cost @ point
    assert min(cone.least_eigenvalue(slack), cone.least_eigenvalue(dual)) > -1e-7
    assert matrix @ dual == pytest.approx(problem.cost, abs=1e-6)
    assert -problem.offset @ dual == pytest.approx(least, rel=1e-7, abs=1e-7)
    assert problem.cost @ backend("clarabel").solve(problem).point == pytest.approx(least, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("solver", ["path", "clarabel", "cvxpy:CLARABEL"])
def test_an_infeasible_program_has_no_solution(solver):
    """x >= 1 and -x >= 0."""
    problem = Conic(np.ones(1), np.array([[1.0, -1.0]]), np.array([-1.0, 0.0]), cone_of(2, ()))
    assert backend(solver).solve(problem) is None


@pytest.mark.parametrize("name", ["mosek", "scs:fast", "path:x", "cvxpy:NOTHING", 3])
def test_an_unknown_solver_is_bad_input(name):
    with pytest.raises(lyapcert.ProblemError, match="solver"):
        backend(name)


def test_a_solver_without_a_semidefinite_cone_is_refused_with_those_that_have_one():
    with pytest.raises(lyapcert.ProblemError, match=r"SCIPY cannot solve semidefinite[\s\S]*SCS"):
        lyapcert.certify("polyak", solver="cvxpy:SCIPY")


@pytest.mark.parametrize("solver", ["scs", "cvxpy:SCS"])
def test_ctrl_c_that_scs_catches_ends_the_search(solver, monkeypatch):
    solve = scs.solve

    def interrupted(*arguments, **options):
        answer = solve(*arguments, **options)
        answer["info"].update(status="interrupted", status_val=scs.SIGINT)
        return answer

    monkeypatch.setattr(scs, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lyapcert.certify("heavy-ball", solver=solver)
