"""The API is what tests/api lists. After adding to it on purpose, run public_api.py."""

import importlib

import pytest

import public_api
from stoker import _library

NEED_NO_FRAMEWORK = ("stoker", "stoker.transforms")


@pytest.mark.parametrize("name", public_api.DESCRIBERS)
def test_the_api_is_as_listed(name):
    if name in public_api.MODULES and name not in NEED_NO_FRAMEWORK:
        importlib.import_module("frameworks")
    listed = (public_api.LISTS / f"{name}.txt").read_text()
    assert public_api.describe(name).splitlines() == listed.splitlines()


def test_nothing_that_is_listed_has_gone():
    assert {path.stem for path in public_api.LISTS.iterdir()} == set(public_api.DESCRIBERS)


def test_each_function_of_the_header_is_in_exactly_one_library():
    exported = [
        line.split(":")[0] for name in public_api.LIBRARIES for line in public_api.exports(name)
    ]
    assert sorted(exported) == sorted(filter(str.islower, dir(_library.lib)))
