"""The options are declared once, and what users have stored or scripted with them keeps its meaning."""

import subprocess
import sys
from pathlib import Path

import pytest
from commands import here
from meshkin.cli.batch.job_schema import SettingsTable
from meshkin.cli.batch.ledger import Ledger
from meshkin.cli.tasks import Task
from meshkin.core.options.command import TransferSettings
from meshkin.core.options.declaration import options_of
from meshkin.core.options.match import SceneMatchOptions
from meshkin.core.options.transfer import Choices

# As release 0.1.0 stored them. Each enum's identifiers are in the order of their numbers.
ENUMS = {
    "garment": ["AUTO", "YES", "NO"],
    "textures": ["AUTO", "ALWAYS", "NEVER"],
    "shape": ["NONE", "WRAP", "RETOPOLOGY"],
    "shape_as": ["KEY", "OBJECT"],
}
MATCH_VALUES = {"garment": "AUTO", "posed": False, "mirrored": False, "symmetry": True, "model": "", "adapt": False}
RECIPE = (
    {"source": "a.obj", "target": "b.obj", "source_objects": [], "target_objects": []}
    | {"device": "auto", "textures": "auto", "shape": "none", "shape_as": "key"}
    | {"mix": 1.0, "influences": 0, "texture_size": 0}
    | dict.fromkeys(["landmarks", "model", "map", "garment"], None)
    | dict.fromkeys(["groups", "mask", "armature"], "")
    | dict.fromkeys(["mirrored", "adapt", "posed", "selected_only", "rest_pose", "cut_seams"], False)
    | dict.fromkeys(["symmetry", "vertex_groups", "rig", "actions", "uvs", "shape_keys", "attributes"], True)
)


def test_each_option_is_a_flag_and_a_key():
    flags = here("batch", "--help")[1].split()
    for option in options_of(TransferSettings):
        assert (option.flag or f"--{option.name.replace('_', '-')}") in flags
        assert option.name in SettingsTable.model_fields


def test_an_options_words_are_those_of_its_type():
    for option in options_of(TransferSettings):
        if option.words and option.spellings:
            assert [word.identifier for word in option.words] == list(option.spellings.values())


@pytest.mark.parametrize("flags", [[], ["--shape", "wrap", "--no-garment", "--target-object", "A", "--mix", "1"]])
def test_a_command_is_given_what_was_typed_and_no_more(flags):
    import typer
    from meshkin.cli.options import with_settings
    from typer.testing import CliRunner

    app, received = typer.Typer(), []

    @app.command()
    @with_settings(TransferSettings)
    def command(*, given):
        received.append(given)

    CliRunner().invoke(app, flags, catch_exceptions=False)
    assert received == [{"shape": "WRAP", "garment": False, "target_objects": ("A",), "mix": 1} if flags else {}]


def test_the_panel_starts_with_the_declared_defaults(blender):
    from meshkin.addon.ui.properties import MatchProperties, TransferProperties, parse_values, read_values

    for properties, options in ((MatchProperties, SceneMatchOptions), (TransferProperties, Choices)):
        assert parse_values(read_values(blender.context.scene.meshkin, properties), options) == options()


def test_a_blend_files_enum_numbers_and_checksum_keep_their_meaning(blender):
    from meshkin.addon.ui.properties import MatchProperties, read_values

    settings = blender.context.scene.meshkin
    for name, identifiers in ENUMS.items():
        stored = {item.value: item.identifier for item in settings.bl_rna.properties[name].enum_items}
        assert stored.items() >= set(enumerate(identifiers))
    assert repr(read_values(settings, MatchProperties)) == repr(MATCH_VALUES)


def test_a_batch_records_its_settings_as_the_first_release_did(tmp_path):
    task = Task(tmp_path / "a.obj", tmp_path / "b.obj", Path("b.glb"), TransferSettings())
    recipe = Ledger(tmp_path)._recipe(task)
    del recipe["release"]
    assert recipe == RECIPE


def test_asking_for_help_imports_nothing_slow():
    program = "import sys, meshkin.cli.main; print(*{'numpy', 'scipy', 'bpy', 'pydantic'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-P", "-c", program], timeout=120).split() == []
