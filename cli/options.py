"""Give a command a flag for each of the settings."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..core.options.declaration import Option, options_of

Command = Callable[..., None]


def with_settings(settings: type) -> Callable[[Command], Command]:
    """The command's parameter `given` receives those that the user typed, by name."""
    options = options_of(settings)

    def decorate(command: Command) -> Command:
        def run(context: Any, **values: Any) -> None:
            given = {}
            for option in options:
                value = values.pop(option.name)
                if context.get_parameter_source(option.name).name != "DEFAULT":
                    given[option.name] = _parse_value(value, option)
            command(**values, given=given)

        own = [one for one in inspect.signature(command).parameters.values() if one.name != "given"]
        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
        parameters = [context, *own, *map(_make_parameter, options)]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def _make_parameter(option: Option) -> inspect.Parameter:
    kind, default = option.type, option.default
    details: dict[str, Any] = {"help": f"{option.help}.", "min": option.minimum, "max": option.maximum}
    if option.spellings:
        kind, default = Literal[tuple(option.spellings)], default.lower()
        details["help"] += "".join(f" {word.identifier.lower()}: {word.help}." for word in option.words)
    elif kind == tuple[str, ...]:
        kind, default = list[str] | None, None
        details |= {"help": f"{option.help}. May be repeated.", "metavar": "NAME", "show_default": False}
    elif kind == Path | None:
        details |= {"exists": True, "dir_okay": False}
    elif kind == bool | None:
        details["show_default"] = "recognised"
    flags = [option.flag] if option.flag else []
    annotation = Annotated[kind, typer.Option(*flags, **details)]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _parse_value(value: Any, option: Option) -> Any:
    if option.spellings:
        return option.spellings[value]
    return tuple(value) if isinstance(value, list) else value
