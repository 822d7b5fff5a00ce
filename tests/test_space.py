import re

import pytest

from automl import InputError
from automl.families import FAMILIES
from automl.features import STEPS
from automl.search.relevance import narrowed
from automl.search.shipped import built_in, feature_options
from automl.search.space import load_space
from automl.search.tuning import Tuner

from tables import mixed_frame, posed


@pytest.mark.parametrize(
    ("space", "named"),
    [
        ({"lightgbn": {}}, "Did you mean 'lightgbm'"),
        ({"lightgbm": {"num_leafs": 4}}, "'num_leafs'. Did you mean 'num_leaves'"),
        ({"lightgbm": {"num_leaves": {"low": 50, "high": 5}}}, "lightgbm.num_leaves has low (50) above"),
        ({"lightgbm": {"num_leaves": {"low": 5}}}, "lightgbm.num_leaves needs both"),
        ({"lightgbm": {"num_leaves": {"low": 5, "hihg": 9}}}, "lightgbm.num_leaves"),
        ({"lightgbm": {"num_leaves": 2.5}}, "lightgbm.num_leaves must be a whole number"),
        ({"lightgbm": {"num_leaves": []}}, "lightgbm.num_leaves needs at least one"),
        ({"lightgbm": {"feature_fraction": 2}}, "lightgbm.feature_fraction must be from"),
        ({"lightgbm": {"lambda_l2": {"low": 0, "high": 1, "log": True}}}, "lightgbm.lambda_l2 has a log"),
        ({"lightgbm": {"extra_trees": "yes"}}, "lightgbm.extra_trees must be true or false"),
        ({"linear": {"features": {"scale": ["standrad"]}}}, "linear.features.scale"),
        ({"features": {"scale": {"low": 0, "high": 1}}}, "features.scale takes a value or a list"),
        ({"linear": 3}, "linear must be a table"),
        (
            {"portfolio": [{"family": "linear", "parameters": {"penalty": "l3"}}]},
            "portfolio[0].parameters.penalty",
        ),
        ({"portfolio": [{"name": "nameless"}]}, "family in portfolio[0]"),
        ("absent.toml", "absent.toml"),
    ],
)
def test_a_bad_space_names_the_key(space, named):
    with pytest.raises(InputError, match=re.escape(named)):
        load_space(None, space)


def test_overrides_bind_the_portfolio_and_the_sampler(tmp_path):
    file = tmp_path / "space.toml"
    file.write_text(
        '[features]\nscale = "minmax"\n[lightgbm]\nnum_leaves = { low = 4, high = 7 }\nlambda_l1 = [2, 3]'
    )
    space = load_space(["LightGBM"], file)
    proposed = list(Tuner(space.families["lightgbm"], 0).proposals(0))
    candidates = [entry.candidate for entry in space.portfolio] + proposed
    assert {c.family for c in candidates} == {"lightgbm"}
    assert {c.parameters["num_leaves"] for c in candidates} <= {4, 5, 6, 7}
    assert {c.parameters["lambda_l1"] for c in candidates} == {2, 3}
    assert {c.recipe["scale"] for c in candidates} == {"minmax"}


def test_a_family_is_never_given_what_it_cannot_take():
    space = load_space(None, {"features": {"impute": "none", "categories": "native"}})
    recipe = space.families["linear"].candidate({}, {}).recipe
    assert (recipe["impute"], recipe["categories"]) == ("median", "one_hot")
    assert space.families["lightgbm"].candidate({}, {}).recipe["impute"] == "none"


def test_options_that_cannot_matter_are_not_searched():
    problem, traits, space = posed(mixed_frame("binary")[["x", "size", "target"]])
    space = narrowed(space, traits, problem.scorer.objective)
    searched = {key for key, domain in space.families["linear"].features.items() if not domain.is_fixed}
    assert {"scale", "class_weight"} <= searched
    assert not searched & {"impute", "categories", "cross_order", "target_transform"}
    assert not [entry for entry in space.portfolio if "crosses" in entry.candidate.name]


def test_the_built_in_files_agree():
    space = load_space()
    for spec, entry in zip(built_in("portfolio")["portfolio"], space.portfolio, strict=True):
        assert spec.get("parameters", {}).items() <= entry.candidate.parameters.items(), spec["name"]
        assert spec.get("features", {}).items() <= entry.candidate.recipe.items(), spec["name"]
    assert {entry.candidate.family for entry in (*space.portfolio, *space.special)} == set(FAMILIES)
    for order in space.orders:
        assert sorted(order.names) == sorted(entry.candidate.name for entry in space.portfolio)
    read = {option for step in STEPS for option in step.options}
    assert set(feature_options()) == read | {"class_weight", "target_transform"}


def test_the_crossed_net_goes_before_the_online_families_on_many_levels():
    frame = mixed_frame("binary", 900)[["x", "colour", "target"]]
    problem, traits, space = posed(frame.assign(shop=[f"s{n % 300}" for n in range(900)]))
    candidates = [entry.candidate for entry in narrowed(space, traits, problem.scorer.objective).portfolio]
    assert [candidate.name for candidate in candidates[1:3]] == ["crosses_net", "ftrl"]
    assert len({candidate.key for candidate in candidates if candidate.name == "crosses_net"}) == 1
