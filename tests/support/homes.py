"""The variables that move a user's folders, on every system."""

from harkback.models.cache import models_folder


def data_home(folder):
    """On Windows, platformdirs asks the system, and so ignores LOCALAPPDATA."""
    return dict.fromkeys(("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), str(folder))


def move_home(monkeypatch, home):
    """Use a temporary home, but keep the models that have been downloaded."""
    from huggingface_hub import constants

    kept = {"HARKBACK_MODELS": models_folder(), "HF_HUB_CACHE": constants.HF_HUB_CACHE}
    moved = {"HOME": home, "USERPROFILE": home}
    moved |= {"APPDATA": home / "AppData" / "Roaming", "LOCALAPPDATA": home / "AppData" / "Local"}
    set_variables(monkeypatch, kept | moved)


def set_variables(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
